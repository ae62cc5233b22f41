#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tessera::gl {

/// A program as `glGetProgramBinary` gives it.
struct Binary {
  std::uint32_t format = 0;
  std::string bytes;
};

/// The hash of all that a binary depends on.
struct BinaryKey {
  static BinaryKey of(std::string_view text);
  bool operator==(const BinaryKey&) const = default;

  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

std::string encode_binary_file(const BinaryKey& key, const Binary& binary);
/// Nothing unless the file is whole, of this version, and made for `key`. Drivers trust what they are given.
std::optional<Binary> decode_binary_file(const BinaryKey& key, std::string_view file);

/// A folder of binaries that many processes can share. No failure of the file system is an error: the binary
/// is then just not there.
class BinaryStore {
 public:
  static constexpr std::uintmax_t default_budget_bytes = std::uintmax_t{256} << 20;

  explicit BinaryStore(std::string folder, std::uintmax_t budget_bytes = default_budget_bytes);

  [[nodiscard]] std::optional<Binary> load(const BinaryKey& key) const;
  /// Past the budget, removes the files that were used longest ago.
  void store(const BinaryKey& key, const Binary& binary);

 private:
  [[nodiscard]] std::string path_of(const BinaryKey& key) const;
  void shrink_to(std::uintmax_t size_bytes) const;

  std::string folder_;
  std::uintmax_t budget_bytes_;
  std::uintmax_t room_bytes_ = 0;  ///< What can be written before the folder is measured again.
};

}  // namespace tessera::gl
