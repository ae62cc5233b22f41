#include "tests/cli/shell.hpp"

#include <sys/wait.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <sstream>

#include <tessera/unstable/files.hpp>

namespace tessera::testing {
namespace {

namespace fs = std::filesystem;

std::string read_text(const std::string& path) {
  const io::Bytes bytes = unstable::read_file(path);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string with_folder(const std::string& path) {
  fs::create_directories(fs::path(path).parent_path());
  return path;
}

}  // namespace

Ran Shell::run(const std::string& script) const {
  // All tests share one cache of shaders.
  static const TemporaryFolder home;
  std::ofstream(home / "script") << "set -eo pipefail; cd " << path() << "\nexport HOME=" << home.path()
                                 << " XDG_CACHE_HOME=" << home.path()
                                 << " PATH='" TESSERA_PROGRAM_FOLDER "':$PATH\n"
                                 << "ffmpeg() { command ffmpeg -v error -y \"$@\"; }\n"
                                 << script << '\n';
  const int status = std::system(
      ("bash " + home / "script" + " </dev/null >" + home / "out" + " 2>" + home / "err").c_str());
  return {WEXITSTATUS(status), read_text(home / "out"), read_text(home / "err")};
}

Ran Shell::ok(const std::string& script) const {
  Ran ran = run(script);
  INFO(script << '\n' << ran.out.substr(0, 500) << ran.err);
  REQUIRE(ran.status == 0);
  return ran;
}

std::string Shell::fails(const std::string& script, int status,
                         std::initializer_list<std::string> words) const {
  const Ran ran = run(script);
  INFO(script << '\n' << ran.err);
  CHECK(ran.status == status);
  for (const std::string& word : words) {
    INFO(word);
    CHECK(ran.err.find(word) != std::string::npos);
  }
  return ran.err;
}

void Shell::write(const std::string& name, const std::string& text) const {
  std::ofstream(with_folder(*this / name), std::ios::binary) << text;
}

void Shell::write(const std::string& name, const Array& values) const {
  if (name.ends_with(".npy")) return io::write_npy(with_folder(*this / name), values);
  io::write_image(with_folder(*this / name), {values, values.dtype == DType::UInt8 ? 8 : 16});
}

std::string Shell::text(const std::string& name) const { return read_text(*this / name); }

Array Shell::values(const std::string& name) const {
  return name.ends_with(".npy") ? io::read_npy(*this / name) : io::read_image(*this / name).pixels;
}

std::string Shell::files(const std::string& folder) const {
  std::set<std::string> names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(*this / folder, absent)) {
    if (entry.is_directory() || entry.path().parent_path().filename() == ".tessera") continue;
    names.insert(entry.path().lexically_relative(*this / folder));
  }
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : " ") + name;
  return text;
}

Array noise(const Shape& shape, unsigned seed) {
  std::mt19937 random(seed);
  Array pixels = Array::zeros(shape, DType::UInt8);
  for (std::byte& value : pixels.bytes) value = static_cast<std::byte>(random());
  return pixels;
}

Array transposed(const Array& pixels) {
  const std::int64_t height = pixels.shape[0];
  const std::int64_t width = pixels.shape[1];
  const std::int64_t channels = pixels.shape[2];
  Array result = Array::zeros({width, height, channels}, DType::UInt8);
  for (std::int64_t i = 0; i < height * width; ++i) {
    std::copy_n(&pixels.bytes[i * channels], channels,
                &result.bytes[(i % width * height + i / width) * channels]);
  }
  return result;
}

double difference(const Array& got, const Array& want) {
  REQUIRE(got.shape == want.shape);
  const std::vector<double> a = got.values<double>();
  const std::vector<double> b = want.values<double>();
  double most = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    most = std::isnan(a[i]) ? INFINITY : std::max(most, std::abs(a[i] - b[i]));
  return most;
}

std::vector<std::string> json_members(const std::string& lines, const std::string& pointer) {
  std::vector<std::string> members;
  std::istringstream stream(lines);
  while (!(stream >> std::ws).eof()) {
    nlohmann::json line;
    stream >> line;
    const nlohmann::json& member = line[nlohmann::json::json_pointer(pointer)];
    members.push_back(member.is_string() ? member.get<std::string>() : member.dump());
  }
  return members;
}

}  // namespace tessera::testing
