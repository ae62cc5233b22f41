#include "engine/plan/variant_table.hpp"

#include <filesystem>
#include <fstream>

#include <tessera/unstable/output_file.hpp>

#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

constexpr std::string_view header = "tessera-tuning 1";
constexpr const char* every_pass = "*";

/// Without what an editor or a checkout may have left at its end.
bool read_line(std::istream& file, std::string& line) {
  if (!std::getline(file, line)) return false;
  line.erase(line.find_last_not_of(" \t\r") + 1);
  return true;
}

}  // namespace

VariantTable::VariantTable(std::string path) : path_(std::move(path)) {
  std::ifstream file{std::filesystem::path(path_)};
  std::string line;
  if (!read_line(file, line) || line != header) return;
  while (read_line(file, line)) {
    if (const std::size_t tab = line.find('\t'); tab != std::string::npos)
      force(line.substr(tab + 1), line.substr(0, tab));
  }
}

std::string VariantTable::find(const std::string& key) const {
  auto entry = variants_.find(every_pass);
  if (entry == variants_.end()) entry = variants_.find(key);
  return entry == variants_.end() ? std::string() : entry->second;
}

void VariantTable::force(const std::string& key, const std::string& variant) {
  if (variant.empty()) {
    variants_.erase(key);
  } else {
    variants_[key] = variant;
  }
}

std::string VariantTable::save() const {
  require(!path_.empty(), "tuning cannot be saved without a cache folder");
  std::error_code error;
  std::filesystem::create_directories(std::filesystem::path(path_).parent_path(), error);
  std::string text = fmt::format("{}\n", header);
  for (const auto& [key, variant] : variants_) {
    if (key != every_pass) text += fmt::format("{}\t{}\n", variant, key);
  }
  unstable::write_file(path_, std::as_bytes(std::span(text)));
  return path_;
}

}  // namespace tessera::detail
