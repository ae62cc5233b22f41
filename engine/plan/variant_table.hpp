#pragma once

#include <map>
#include <string>

namespace tessera::detail {

/// Variants that override the fixed tables, by tuning key. On disk it is a line "tessera-tuning 1", and then
/// lines of a variant, a tab and a key.
class VariantTable {
 public:
  /// A file that is missing, damaged or of a later version overrides nothing.
  explicit VariantTable(std::string path = {});

  [[nodiscard]] bool empty() const { return variants_.empty(); }
  /// The variant forced for all passes or, failing that, for this key; or an empty string.
  [[nodiscard]] std::string find(const std::string& key) const;
  void force(const std::string& key, const std::string& variant);
  /// Returns the path.
  [[nodiscard]] std::string save() const;

 private:
  std::string path_;
  std::map<std::string, std::string> variants_;
};

}  // namespace tessera::detail
