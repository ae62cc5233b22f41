#include <tessera/dump.hpp>

#include <cmath>
#include <filesystem>
#include <map>

#include <tessera/ops/elementwise.hpp>
#include <tessera/unstable/files.hpp>
#include <tessera/unstable/recording.hpp>

#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

namespace fs = std::filesystem;
using Role = unstable::Record::Role;
using Files = std::map<std::string, std::string>;

Files files_in(const std::string& folder) {
  Files files;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const io::Bytes bytes = unstable::read_file(entry.path());
    files[entry.path().filename()] = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  return files;
}

unstable::Dump write_and_read(const Files& files) {
  const TemporaryFolder folder;
  for (const auto& [name, text] : files) unstable::write_file(folder / name, std::as_bytes(std::span(text)));
  return unstable::read_dump(folder.path());
}

/// The version 1 dump, with the first `old_text` of its index replaced.
Files with_index_edit(const std::string& old_text, const std::string& new_text) {
  Files files = files_in(TESSERA_DUMP_V1);
  std::string& index = files["dump.json"];
  index.replace(index.find(old_text), old_text.size(), new_text);
  return files;
}

/// The manual's example is only compiled, since it needs a host's textures.
[[maybe_unused]] void dump_frame(const Plan& plan, const TextureView& frame, float gain,
                                 const Target& target) {
#include "tests/support/manual_viewer.inc"
}

}  // namespace

TEST_CASE("a dump holds the arguments and every pass, whatever they are called") {
  const Engine engine = shared_engine();
  const std::string name = "../../{} %s \"quoted\"\n\\ é";
  const Tensor x = engine.input({3}, DType::Float32, "x");
  const Tensor gain = engine.scalar_input("gain");
  const Tensor scaled = (x * gain).named(name);
  const Plan plan =
      engine.compile({x, gain}, {cast(scaled, DType::Int32).named("not \xFF UTF-8")}, {.fuse = false});

  const TemporaryFolder folder;
  io::dump(folder / "new/dump", plan, {{"x", engine.tensor<float>({3}, {1, 2, -3})}, {"gain", 1.5F}});
  std::vector<std::string> names;
  for (const auto& file : files_in(folder / "new/dump")) names.push_back(file.first);
  CHECK(names == std::vector<std::string>{"0000.npy", "0001.npy", "0002.npy", "0003.npy", "dump.json"});

  const unstable::Dump dump = unstable::read_dump(folder / "new/dump");
  CHECK(dump.device.starts_with(engine.device().renderer));
  REQUIRE(dump.entries.size() == 4);
  CHECK(dump.entries[1].record.role == Role::Input);
  CHECK(dump.entries[1].record.name == "gain");
  CHECK(dump.entries[1].values->values<float>() == std::vector{1.5F});
  const auto& [record, values] = dump.entries[2];
  CHECK(record.name == name);
  CHECK(record.ops == std::vector<std::string>{"multiply"});
  CHECK(record.glsl.starts_with("#version"));
  CHECK(record.glsl.find(" in_x;") != std::string::npos);
  CHECK(dump.entries[3].record.glsl.find(" in_s_quoted;") != std::string::npos);
  REQUIRE(record.sources.size() == 2);
  CHECK(record.sources[0].entry == 0);
  CHECK(record.sources[1].entry == 1);
  CHECK(dump.entries[3].record.sources.at(0).name == name);
  CHECK(dump.entries[3].record.sources.at(0).entry == 2);
  CHECK(record.milliseconds >= 0.0);
  CHECK(values->values<float>() == std::vector<float>{1.5, 3, -4.5});
  CHECK(dump.entries[3].record.name == "not \uFFFD UTF-8");
  CHECK(dump.entries[3].values->values<std::int32_t>() == std::vector{1, 3, -4});
}

TEST_CASE("a pass tells which pass, argument or weight each of its samplers reads") {
  const Engine engine = shared_engine();
  const auto plan_with = [&](const std::string& first, const std::string& second) {
    const Tensor x = engine.input({2, 3}, DType::Float32, "x");
    const Tensor a = engine.tensor<float>({2, 3}, {1, 2, 3, 4, 5, 6}).named(first);
    const Tensor b = engine.tensor<float>({2, 3}, {7, 8, 9, 10, 11, 12}).named(second);
    return engine.compile({x}, {(x * a + b * -2).named("sum")});
  };
  // The names make one identifier, and hold what would end a comment or a line.
  const Plan plan = plan_with("*/ w\n#error", "w.error");
  const std::vector<unstable::PassInfo> passes = unstable::passes(plan);
  REQUIRE(passes.size() == 1);
  const std::vector<unstable::PassSource>& sources = passes.front().sources;
  REQUIRE(sources.size() == 4);
  CHECK(sources[0].kind == unstable::PassSource::Kind::Argument);
  CHECK(sources[1].constant.read<float>() == std::vector<float>{1, 2, 3, 4, 5, 6});
  CHECK(sources[2].name == "w.error");
  CHECK(sources[2].constant.read<float>().front() == 7);
  CHECK(sources[3].variable.empty());
  CHECK(sources[3].constant.read<float>() == std::vector<float>{-2});

  std::string glsl = unstable::record_step(plan, {engine.tensor(Array::zeros({2, 3}, DType::Float32))})
                         .entries.back()
                         .record.glsl;
  for (const auto& [name, source] :
       {std::pair<std::string, int>{"in_w_error_2", 2}, {"in_w_error", 1}, {"in_input_0", 0}}) {
    CHECK(glsl.find(name) != std::string::npos);
    for (std::size_t at = glsl.find(name); at != std::string::npos; at = glsl.find(name))
      glsl.replace(at, name.size(), sources[source].variable);
  }
  CHECK(glsl == passes.front().glsl);

  const Statistics before = engine.statistics();
  CHECK(unstable::passes(plan_with("other", "names")).front().glsl == passes.front().glsl);
  CHECK(engine.statistics().shaders_generated == before.shaders_generated);
  CHECK(engine.statistics().programs_compiled == before.programs_compiled);
}

TEST_CASE("a dump is one step, and a refused one is none") {
  const Engine engine = shared_engine();
  const Tensor count = engine.state(engine.tensor<float>({2}, {0, 10}));
  const Tensor next = count + 1;
  const Plan plan = engine.compile({}, {next}, {.updates = {{count, next}}});
  const TemporaryFolder folder;
  io::dump(folder.path(), plan);
  const Files written = files_in(folder.path());

  CHECK_ERROR(io::dump(folder.path(), plan), Io, "not empty");
  CHECK_ERROR(io::dump(folder / "dump.json/below", plan), Io, "dump.json/below");
  CHECK(files_in(folder.path()) == written);
  CHECK(plan.state(count).read<float>() == std::vector<float>{1, 11});
  CHECK(unstable::read_dump(folder.path()).entries.back().values->values<float>() ==
        std::vector<float>{1, 11});
}

TEST_CASE("a dump of version 1 opens") {
  const unstable::Dump dump = unstable::read_dump(TESSERA_DUMP_V1);
  REQUIRE(dump.entries.size() == 4);
  CHECK(dump.entries[0].record.role == Role::Input);
  CHECK(dump.entries[0].values->values<float>() == std::vector<float>{1, 2, 3, 4, 5, 7});
  const auto& [record, values] = dump.entries[2];
  CHECK(record.name == "ratio");
  CHECK(record.ops == std::vector<std::string>{"divide"});
  CHECK(record.shape == Shape{2, 3});
  CHECK(values->values<float>() == std::vector<float>{-2, -3, -6, INFINITY, 6, 2});
  CHECK_FALSE(dump.entries[3].values);

  CHECK(
      write_and_read(with_index_edit("\"role\"", "\"from a later release\": [1], \"role\"")).entries.size() ==
      4);
}

TEST_CASE("damaged dumps are refused, with the file at fault") {
  const Files good = files_in(TESSERA_DUMP_V1);
  CHECK_ERROR(write_and_read({}), BadFormat, "no dump.json");
  CHECK_ERROR(write_and_read(with_index_edit("\"version\": 1", "\"version\": 2")), Unsupported, "version 2",
              "newer");

  for (const auto& [old_text, new_text] : std::vector<std::pair<std::string, std::string>>{
           {"tessera-dump", "other"},
           {"\"version\": 1", "\"version\": 1.5"},
           {"\"tensors\"", "\"lost\""},
           {"\"input\"", "\"spectator\""},
           {"\"role\"", R"("sources": [{"name": "itself", "tensor": 0}], "role")"},
           {"\"shape\": [", "\"shape\": [-1,"},
           {"\"shape\": [", "\"shape\": [1,1,1,1,1,1,1,"},
           {"\"ops\": []", "\"ops\": " + std::string(100000, '[') + std::string(100000, ']')}}) {
    INFO(new_text.substr(0, 40));
    CHECK_ERROR(write_and_read(with_index_edit(old_text, new_text)), BadFormat, "damaged at dump.json");
  }
  CHECK_ERROR(write_and_read(with_index_edit("\"shape\": [", "\"shape\": [9,")), BadFormat, "0000.npy",
              "[9, 2, 3]");

  for (const char* name : {"dump.json", "0001.npy"}) {
    Files cut = good;
    cut[name].resize(cut[name].size() / 2);
    CHECK_ERROR(write_and_read(cut), BadFormat, "damaged at", name);
  }
  Files files = good;
  files["0002.npy"].back() ^= 1;
  CHECK_ERROR(write_and_read(files), BadFormat, "0002.npy", "checksum");
  files.erase("0002.npy");
  CHECK_ERROR(write_and_read(files), BadFormat, "0002.npy", "no such file");
}

}  // namespace tessera::testing
