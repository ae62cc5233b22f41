#pragma once

// Runs the real program as a user would: from bash, in a folder of its own.

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include <tessera/io.hpp>

#include "tests/support/support.hpp"  // IWYU pragma: export

namespace tessera::testing {

struct Ran {
  int status = 0;
  std::string out;
  std::string err;
};

class Shell : public TemporaryFolder {
 public:
  [[nodiscard]] Ran run(const std::string& script) const;
  /// Requires that every command succeeds.
  Ran ok(const std::string& script) const;  // NOLINT(modernize-use-nodiscard): mostly called for its effect.
  /// Checks the status, and that stderr has each of `words`. Returns stderr.
  std::string fails(const std::string& script, int status, std::initializer_list<std::string> words) const;

  /// These make any folders that are missing.
  void write(const std::string& name, const std::string& text) const;
  void write(const std::string& name, const Array& values) const;
  [[nodiscard]] std::string text(const std::string& name) const;
  /// Of an image or an .npy.
  [[nodiscard]] Array values(const std::string& name) const;
  /// The files below a folder, sorted and with spaces between them. Of hidden ones, only stray ones.
  [[nodiscard]] std::string files(const std::string& folder) const;
};

/// uint8 values with no pattern, the same for the same seed.
Array noise(const Shape& shape, unsigned seed = 1);
/// Swaps the rows and columns of uint8 [H, W, C].
Array transposed(const Array& pixels);
/// The largest between two arrays of one shape.
double difference(const Array& got, const Array& want);

/// Each line parsed as JSON, and the member at `pointer`, such as "/boxes/0/score", as text.
std::vector<std::string> json_members(const std::string& lines, const std::string& pointer);

}  // namespace tessera::testing
