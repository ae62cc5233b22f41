#pragma once

/// @file
/// Every tensor of one step of a plan, from a live run or from a dump. May change in any release.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tessera/engine.hpp>
#include <tessera/io.hpp>
#include <tessera/unstable/inspect.hpp>

namespace tessera::unstable {

/// What is known of one tensor, apart from its values. A pass with several outputs has a record for each.
struct Record {
  /// A weight is any constant that a pass reads. Dumps hold none.
  enum class Role { Input, Pass, Output, Weight };
  /// A tensor that this one is computed from.
  struct Source {
    std::string name;
    std::optional<std::size_t> entry;  ///< An earlier one, if the tensor is recorded.
  };
  Role role = Role::Pass;
  std::string name;
  std::vector<std::string> ops;    ///< The ops fused into the pass.
  std::vector<std::string> names;  ///< The names of the tensors fused into it.
  std::string glsl;                ///< With its samplers named after their tensors.
  Shape shape;
  std::string layout;            ///< For people to read; empty without a texture.
  bool float16_storage = false;  ///< If true, 65504 may be an overflow that the driver clamped.
  std::size_t texture_bytes = 0;
  std::optional<double> milliseconds;
  std::vector<Source> sources;
};

struct TESSERA_API Recording {
  struct Entry {
    Record record;
    Tensor tensor;  ///< Never complex. None for a pass that drew into a target.
  };
  std::string device;
  std::vector<Entry> entries;

  /// Appends a tensor, or the two parts of a complex one, and fills in the record's shape and storage.
  void add(Record record, const Tensor& tensor);
  /// Appends an entry without values for each output of each pass, and returns each pass's first. `find`
  /// gives the entry of a source that no pass wrote, and may append it.
  std::vector<std::size_t> add_passes(
      const std::vector<PassInfo>& passes,
      const std::function<std::optional<std::size_t>(const PassSource&)>& find);
};

/// Runs one step. Records its arguments, its passes, and the targets that are textures. Blocks.
TESSERA_API Recording record_step(const Plan& plan, const std::vector<Argument>& arguments,
                                  const std::vector<Target>& targets = {});

/// What `io::dump` wrote.
struct Dump {
  struct Entry {
    Record record;
    std::optional<Array> values;
  };
  std::string device;
  std::vector<Entry> entries;
};

/// Reads and checks a whole dump. Throws `BadFormat` if it is damaged, and `Unsupported` if it is too new.
TESSERA_API Dump read_dump(const std::string& folder);
/// As `read_dump`, but gets the contents of each file by calling `read` with its name.
TESSERA_API Dump decode_dump(const std::function<io::Bytes(const std::string& name)>& read);

}  // namespace tessera::unstable
