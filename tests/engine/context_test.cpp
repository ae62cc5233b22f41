// Headless contexts, limits and the program cache.

#include <filesystem>
#include <fstream>
#include <iterator>
#include <thread>

#include <tessera/ops/elementwise.hpp>

#include "engine/gl/binary_store.hpp"
#include "engine/gl/compile_log.hpp"
#include "engine/gl/program_cache.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

namespace fs = std::filesystem;

void run_one_pass(const Engine& engine) {
  CHECK(read_computed(engine.tensor({2}, {1.0F, 2.0F}) + 1).values<float>() == std::vector{2.0F, 3.0F});
}

Engine with_limits(const Limits& limits, Precision precision = Precision::Float32,
                   Stage stage = Stage::Auto) {
  return make_engine(
      EngineOptions{.precision = precision, .stage = stage, .host_threshold = 0, .limits = limits});
}

std::vector<fs::path> files_in(const std::string& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) files.push_back(entry.path());
  }
  return files;
}

TEST_CASE("devices are listed hardware first, and open by index, UUID and CUDA number", "[once][needs-es]") {
  SKIP_UNLESS(!profile().attaches, "this profile has no headless engines");
  const std::vector<HeadlessDevice> devices = headless_devices();
  REQUIRE_FALSE(devices.empty());
  CHECK(std::ranges::is_sorted(devices, {}, &HeadlessDevice::software));
  CHECK(std::ranges::count(devices, true, &HeadlessDevice::software) <= 1);
  for (const HeadlessDevice& device : devices) {
    std::vector<std::string> names{std::to_string(device.index)};
    if (!device.uuid.empty()) names.insert(names.end(), {device.uuid, "GPU-" + device.uuid});
    if (device.cuda_index >= 0) names.push_back("cuda:" + std::to_string(device.cuda_index));
    for (const std::string& name : names) {
      CHECK(Engine::headless({}, {.device = name}).device().renderer == device.renderer);
    }
  }
  for (const char* name : {"99", "-1", "cuda:99", "cuda:", "GPU-", "{}"}) {
    CHECK_ERROR(Engine::headless({}, {.device = name}), NoDevice, name, devices[0].renderer);
  }
}

TEST_CASE("a headless engine moves between threads once it is released", "[once]") {
  SKIP_UNLESS(!profile().attaches, "this profile has no headless engines");
  const Engine engine = make_engine();
  run_one_pass(engine);
  std::string mismatch;
  std::thread([&] {
    mismatch = error_mismatch([&] { engine.finish(); }, ErrorCode::WrongContext, {"release_thread"});
  }).join();
  INFO(mismatch);
  CHECK(mismatch.empty());

  engine.release_thread();
  std::thread([&] {
    run_one_pass(engine);
    engine.release_thread();
  }).join();
  run_one_pass(engine);
}

TEST_CASE("limits are the device's under the caps, and unworkable caps are refused") {
  const Limits capped =
      with_limits({.texture_size = 16, .draw_buffers = 4, .compute = false}).device().limits;
  CHECK(capped.texture_size == 16);
  CHECK(capped.draw_buffers == 4);
  CHECK(capped.texture_units >= 16);
  CHECK(capped.texture_units < Limits::uncapped);
  CHECK_FALSE(capped.compute);
  CHECK(with_limits(capped).device().limits.texture_size == 16);

  CHECK_ERROR(with_limits({.texture_size = 15}), InvalidArgument, "texture_size", "15", "16");
  CHECK_ERROR(with_limits({.array_layers = 0}), InvalidArgument, "array_layers");
  CHECK_ERROR(with_limits({.texture_units = 15}), InvalidArgument, "texture_units");
  CHECK_ERROR(with_limits({.draw_buffers = 3}), InvalidArgument, "draw_buffers");
  CHECK_ERROR(with_limits({.uniform_vectors = 223}), InvalidArgument, "uniform_vectors");
  CHECK_ERROR(with_limits({.image_units = 3}), InvalidArgument, "image_units");
}

TEST_CASE("what the device lacks is refused by name") {
  CHECK_ERROR(with_limits({.float32_targets = false, .float16_targets = false}), Unsupported,
              "no float targets");
  CHECK_ERROR(with_limits({.float32_targets = false}), Unsupported, "f32", "choose f16");
  CHECK_ERROR(with_limits({.compute = false}, Precision::Float32, Stage::Compute), Unsupported, "compute");
  run_one_pass(with_limits({.float32_targets = false}, Precision::Float16));
}

TEST_CASE("a second engine loads its programs, and rebuilds those that are damaged", "[float32]") {
  const TemporaryFolder folder;
  const auto compiled_by_new_engine = [&](const std::string& cache_dir) {
    EngineOptions options = engine_options();
    options.cache_dir = cache_dir;
    const Engine engine = make_engine(options);
    run_one_pass(engine);
    CHECK(engine.statistics().programs_compiled + engine.statistics().programs_loaded == 1);
    return engine.statistics().programs_compiled;
  };
  CHECK(compiled_by_new_engine(folder.path()) == 1);
  CHECK(compiled_by_new_engine(folder.path()) == 0);
  REQUIRE(files_in(folder.path()).size() == 1);
  const fs::path path = files_in(folder.path())[0];
  std::ifstream stream(path, std::ios::binary);
  const std::string whole(std::istreambuf_iterator<char>(stream), {});
  stream.close();  // Windows cannot replace a file that is open.

  // The last two are sound as files, so only the driver can tell.
  const std::string hash = path.stem().string();
  const gl::BinaryKey key{std::stoull(hash.substr(0, 16), nullptr, 16),
                          std::stoull(hash.substr(16), nullptr, 16)};
  const gl::Binary binary = gl::decode_binary_file(key, whole).value();
  for (const std::string& damaged :
       {std::string(), whole.substr(0, whole.size() / 2), gl::encode_binary_file(key, {1234, binary.bytes}),
        gl::encode_binary_file(key, {binary.format, std::string(200, 'x')})}) {
    std::ofstream(path, std::ios::binary) << damaged;
    CHECK(compiled_by_new_engine(folder.path()) == 1);
    CHECK(compiled_by_new_engine(folder.path()) == 0);
  }
  // Nobody can make a folder inside a file.
  CHECK(compiled_by_new_engine((path / "unwritable").string()) == 1);
}

TEST_CASE("a cache file with any byte changed, missing or added is rejected", "[once]") {
  const gl::BinaryKey key = gl::BinaryKey::of("a program");
  const std::string file = gl::encode_binary_file(key, {7, "its binary"});
  CHECK(gl::decode_binary_file(key, file).value().bytes == "its binary");
  CHECK(gl::decode_binary_file(key, file).value().format == 7);
  CHECK_FALSE(gl::decode_binary_file(gl::BinaryKey::of("another"), file));
  CHECK_FALSE(gl::decode_binary_file(key, file + '\0'));
  for (std::size_t i = 0; i < file.size(); ++i) {
    std::string changed = file;
    changed[i] ^= 1;
    CHECK_FALSE(gl::decode_binary_file(key, changed));
    CHECK_FALSE(gl::decode_binary_file(key, file.substr(0, i)));
  }
}

TEST_CASE("the cache folder keeps to its budget, and keeps what is in use", "[once]") {
  const TemporaryFolder folder;
  std::ofstream(folder / "notes.txt") << "not the cache's";
  constexpr std::uintmax_t budget = 8000;
  gl::BinaryStore store(folder.path(), budget);
  const gl::Binary binary{1, std::string(400, 'x')};
  for (std::uint64_t i = 0; i < 60; ++i) {
    store.store({0, i}, binary);
    // A file system's clock may be too coarse to tell these files apart.
    for (const fs::path& file : files_in(folder.path())) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::seconds(10));
    }
    CHECK(store.load({0, 0}));
  }
  std::uintmax_t size = 0;
  for (const fs::path& file : files_in(folder.path()))
    size += file.extension() == ".txt" ? 0 : fs::file_size(file);
  CHECK(size <= budget);
  CHECK(store.load({0, 59}));
  CHECK_FALSE(store.load({0, 1}));
  CHECK(fs::exists(folder / "notes.txt"));
}

TEST_CASE("a full cache deletes the oldest program that nothing holds", "[once]") {
  SKIP_UNLESS(!profile().attaches, "this profile has no headless engines");
  const auto context = gl::Context::headless({}, headless_options());
  gl::ProgramCache cache(*context, "", 3);
  const std::string version = gl::is_desktop(context->functions()) ? "#version 330" : "#version 300 es";
  const auto compiles = [&](const char* name) {
    const std::int64_t before = cache.compiled_count();
    cache.finish(*cache.request({.source = version + "\nvoid main() {} // " + name}));
    return cache.compiled_count() > before;
  };
  context->call([&] {
    const auto held = cache.request({.source = version + "\nvoid main() {}"});
    CHECK(compiles("a"));
    CHECK(compiles("b"));
    CHECK_FALSE(compiles("a"));
    CHECK(compiles("c"));
    CHECK_FALSE(compiles("a"));
    CHECK(compiles("b"));
    CHECK(context->functions().IsProgram(held->name) == GL_TRUE);
    cache.clear();
  });
}

TEST_CASE("each driver's way of giving a line points into users' text", "[once]") {
  const std::vector<std::string> origins{"first.glsl", "{second}%s"};
  CHECK(gl::locate_in_user_text("0:100003(7): error: no\n", origins) == "first.glsl:3: error: no");
  CHECK(gl::locate_in_user_text("0(200012) : error C1503: no", origins) == "{second}%s:12: error C1503: no");
  CHECK(gl::locate_in_user_text("ERROR: 0:100001: no\nERROR: 1 error", origins) ==
        "first.glsl:1: no\nERROR: 1 error");
  for (const char* elsewhere : {"0:12(1): error: no", "0:300001(1): error: no", "0:-5(1): no"}) {
    CHECK(gl::locate_in_user_text(elsewhere, origins) == elsewhere);
  }
}

}  // namespace
}  // namespace tessera::testing
