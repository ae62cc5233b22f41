#include "tools/viewer/file_watch.hpp"

#include <sys/stat.h>

#include <utility>

namespace tessera::viewer {

FileWatch::FileWatch(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) stamps_[path] = stamp(path);
}

bool FileWatch::changed() {
  bool any = false;
  for (auto& [path, known] : stamps_) {
    const Stamp before = std::exchange(known, stamp(path));
    any = any || before != known;
  }
  return any;
}

FileWatch::Stamp FileWatch::stamp(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_size,
          static_cast<std::int64_t>(status.st_ino)};
}

}  // namespace tessera::viewer
