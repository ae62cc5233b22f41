#include <fmt/core.h>

#include <filesystem>
#include <functional>

#include <tessera/unstable/output_file.hpp>

namespace tessera::unstable {

std::string OutputFile::hidden_path_for(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename().string();
  return fmt::format("{}.tessera-{:016x}.part", path.substr(0, path.size() - name.size()),
                     std::hash<std::string>{}(name));
}

void write_file(const std::string& path, std::span<const std::byte> bytes, Durability durability) {
  OutputFile file(path);
  file.write(bytes);
  file.commit(durability);
}

}  // namespace tessera::unstable
