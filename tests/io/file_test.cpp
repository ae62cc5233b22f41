#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include <tessera/io.hpp>
#include <tessera/unstable/files.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

std::ptrdiff_t entries_in(const TemporaryFolder& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path()), {});
}

TEST_CASE("a file changes only at commit, and leaves nothing else behind") {
  const TemporaryFolder folder;
  const std::string path = folder / std::string(255, 'n');
  const io::Bytes before(3, std::byte{1});
  const io::Bytes after(100'000, std::byte{2});
  unstable::write_file(path, before);
  {
    unstable::OutputFile dropped(path);
    dropped.write(after);
  }
  CHECK(entries_in(folder) == 1);

  unstable::OutputFile file(path);
  file.write(after);
  CHECK(unstable::read_file(path) == before);
  file.commit();
  CHECK(unstable::read_file(path) == after);
  CHECK(entries_in(folder) == 1);
}

TEST_CASE("writers of one path never mix their bytes") {
  const TemporaryFolder folder;
  {
    std::vector<std::jthread> writers;
    for (unsigned char id = 1; id <= 4; ++id) {
      writers.emplace_back([&folder, id] {
        for (int i = 0; i < 10; ++i)
          unstable::write_file(folder / "shared", io::Bytes(1000 * id, std::byte{id}));
      });
    }
  }
  const io::Bytes bytes = unstable::read_file(folder / "shared");
  CHECK(bytes == io::Bytes(1000 * std::to_integer<std::size_t>(bytes.at(0)), bytes.at(0)));
  CHECK(entries_in(folder) == 1);
}

TEST_CASE("a file is written through its links, and keeps its permissions") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  fs::create_symlink("real", folder / "link");
  unstable::write_file(folder / "link", io::Bytes(1));
  constexpr fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder / "real", owner_only);
  unstable::write_file(folder / "link", io::Bytes(2));
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::file_size(folder / "real") == 2);
  CHECK(fs::status(folder / "real").permissions() == owner_only);

  fs::create_symlink("circle", folder / "circle");
  CHECK_ERROR(unstable::write_file(folder / "circle", {}), Io, "symbolic links");
}

TEST_CASE("a write-protected file is refused, or stays so if the writer is root") {
  namespace fs = std::filesystem;
  const TemporaryFolder folder;
  const std::string path = folder / "kept";
  unstable::write_file(path, io::Bytes(1));
  fs::permissions(folder.path(), fs::perms::all);
  fs::permissions(path, fs::perms::owner_read);
  const uid_t user = geteuid();
  if (user == 0) {
    unstable::write_file(path, io::Bytes(1));
    CHECK(fs::status(path).permissions() == fs::perms::owner_read);
    REQUIRE(seteuid(65534) == 0);
  }
  CHECK_ERROR(unstable::write_file(path, io::Bytes(2)), Io, "kept", "Permission denied");
  REQUIRE(seteuid(user) == 0);
  CHECK(fs::file_size(path) == 1);
}

TEST_CASE("a descriptor's link is written in place") {
  const TemporaryFolder folder;
  const int descriptor = open((folder / "out").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  std::filesystem::create_symlink("/dev/fd/" + std::to_string(descriptor), folder / "stdout");
  unstable::write_file(folder / "stdout", io::Bytes(3));
  CHECK(lseek(descriptor, 0, SEEK_END) == 3);
  close(descriptor);
}

TEST_CASE("file errors name the file and the cause") {
  const TemporaryFolder folder;
  CHECK_ERROR(unstable::read_file(folder / "absent"), Io, "absent", "No such file");
  CHECK_ERROR(unstable::read_file(folder.path()), Io, "directory");
  CHECK_ERROR(unstable::write_file(folder / "absent/{}", {}), Io, "absent/{}", "No such file");
  CHECK_ERROR(unstable::write_file("/dev/full", io::Bytes(1)), DiskFull, "/dev/full", "full");
}

}  // namespace
}  // namespace tessera::testing
