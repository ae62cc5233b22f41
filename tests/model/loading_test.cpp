// How weights are stored, and what is said of files that cannot be loaded.

#include <onnx/onnx_pb.h>

#include <filesystem>

#include <tessera/unstable/model.hpp>

#include "tests/model/text_models.hpp"

namespace tessera::testing {
namespace {

using ::onnx::ModelProto;
using ::onnx::TensorProto;

const char* const relu_graph = "(float[N] x) => (float[N] y) { y = Relu(x) }";

/// A model that gives its one weight, [2], which `store` fills in.
std::string weight_model(int type, const std::function<void(TensorProto&)>& store) {
  ModelProto model;
  model.ParseFromString(model_file("() => (float[2] y) { y = Cast<to = 1>(w) }"));
  TensorProto& weight = *model.mutable_graph()->add_initializer();
  weight.set_name("w");
  weight.set_data_type(type);
  weight.add_dims(2);
  store(weight);
  return model.SerializeAsString();
}

template <class T>
std::string raw(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

template <class T>
std::string raw_model(int type, const std::vector<T>& values) {
  return weight_model(type, [&](TensorProto& weight) { weight.set_raw_data(raw(values)); });
}

std::string external_model(const std::string& location, const std::string& offset = "0") {
  return weight_model(TensorProto::FLOAT, [&](TensorProto& weight) {
    weight.set_data_location(TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair{"location", location}, {"offset", offset}}) {
      ::onnx::StringStringEntryProto& entry = *weight.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
  });
}

std::vector<float> result_of(const models::Model& model) {
  return models::Network(shared_engine(), model).run({}).at(0).read<float>();
}

TEST_CASE("weights are read from raw and typed data") {
  const auto typed = [](int type, std::int32_t first, std::int32_t second) {
    return weight_model(type, [&](TensorProto& weight) {
      weight.add_int32_data(first);
      weight.add_int32_data(second);
    });
  };
  const std::vector<std::string> files{
      raw_model<float>(TensorProto::FLOAT, {1, -2}),
      raw_model<double>(TensorProto::DOUBLE, {1, -2}),
      raw_model<std::uint16_t>(TensorProto::FLOAT16, {0x3C00, 0xC000}),
      raw_model<std::int8_t>(TensorProto::INT8, {1, -2}),
      raw_model<std::int64_t>(TensorProto::INT64, {1, -2}),
      typed(TensorProto::FLOAT16, 0x3C00, 0xC000),
      typed(TensorProto::INT16, 1, -2),
      raw_model<std::uint16_t>(TensorProto::BFLOAT16, {0x3F80, 0xC000}),
      typed(TensorProto::BFLOAT16, 0x3F80, 0xC000),
      model_file("() => (float[2] y) <float[2] y = {1.0, -2.0}> {}"),
      model_file("() => (float[2] y) { y = Constant<value_floats = [1.0, -2.0]>() }"),
  };
  for (std::size_t i = 0; i < files.size(); ++i) {
    CAPTURE(i);
    CHECK(result_of(parse_model(files[i])) == std::vector<float>{1, -2});
  }
}

TEST_CASE("a list may be packed or not, in any number of pieces") {
  // Field 4 is float_data: one element alone, and then one packed.
  const std::string file = weight_model(TensorProto::FLOAT, [](TensorProto& weight) {
    weight.mutable_unknown_fields()->AddFixed32(4, 0x3F800000);
    weight.mutable_unknown_fields()->AddLengthDelimited(4, raw<float>({-2}));
    // With the wrong wire type, the name is not the name.
    weight.mutable_unknown_fields()->AddVarint(8, 5);
  });
  CHECK(result_of(parse_model(file)) == std::vector<float>{1, -2});
}

TEST_CASE("a sparse weight is made dense") {
  ModelProto model;
  model.ParseFromString(model_file("() => (float[2, 2] y) { y = Neg(w) }"));
  ::onnx::SparseTensorProto& weight = *model.mutable_graph()->add_sparse_initializer();
  for (int axis = 0; axis < 2; ++axis) weight.add_dims(2);
  TensorProto& values = *weight.mutable_values();
  values.set_name("w");
  values.set_data_type(TensorProto::FLOAT);
  values.add_dims(1);
  values.add_float_data(5);
  TensorProto& indices = *weight.mutable_indices();
  indices.set_data_type(TensorProto::INT64);
  indices.add_dims(1);
  indices.add_int64_data(2);
  CHECK(result_of(parse_model(model.SerializeAsString())) == std::vector<float>{0, 0, -5, 0});
  indices.set_int64_data(0, 4);
  CHECK_ERROR(parse_model(model.SerializeAsString()), BadFormat, "sparse weight 'w'");
}

TEST_CASE("weights that are also listed as inputs are not inputs") {
  const models::Model model = parse_model(model_file(
      "(float[batch, ?, 2] x, float[2] w) => (float[] y) <float[2] w = {1.0, 2.0}> { y = Add(x, w) }"));
  REQUIRE(model.inputs().size() == 1);
  CHECK(to_string(model.inputs()[0]) == "x: float32 [batch, ?, 2]");
  CHECK(to_string(model.outputs().at(0)) == "y: float32 of any shape");
}

TEST_CASE("external weights must lie inside the model's folder") {
  const TemporaryFolder root;
  const std::string folder = root / "net";
  const std::string path = folder + "/model.onnx";
  std::filesystem::create_directories(folder + "/data");
  write_file(folder + "/data/w.bin", raw<float>({9, 1, -2}));
  write_file(root / "net.bin", raw<float>({1, -2}));
  std::filesystem::create_symlink(root / "net.bin", folder + "/link.bin");
  const auto load = [&](const std::string& location, const std::string& offset = "0") {
    write_file(path, external_model(location, offset));
    return models::Model::load(path);
  };

  CHECK(result_of(load("data/w.bin", "4")) == std::vector<float>{1, -2});
  CHECK(unstable::external_files(load("data/w.bin")).at(0).ends_with("net/data/w.bin"));
  CHECK(result_of(parse_model(external_model("data/w.bin"), folder + "/")) == std::vector<float>{9, 1});
  CHECK_ERROR(parse_model(external_model("data/w.bin")), InvalidArgument, "'w'", "give the folder");
  for (const std::string& outside : {std::string("../net.bin"), root / "net.bin", std::string("link.bin")}) {
    CHECK_ERROR(load(outside), BadFormat, "'w'", "outside the model's folder");
  }
  CHECK_ERROR(load("absent.bin"), Io, "absent.bin");
  CHECK_ERROR(load("data/w.bin", "8"), BadFormat, "w.bin", "truncated");
  CHECK_ERROR(load("data/w.bin", "-4"), BadFormat, "'-4'", "offset");
}

TEST_CASE("a model and its weights may both be links into one other folder") {
  const TemporaryFolder blobs;
  const TemporaryFolder snapshot;
  write_file(blobs / "1", external_model("w.bin"));
  write_file(blobs / "2", raw<float>({1, -2}));
  std::filesystem::create_symlink(blobs / "1", snapshot / "model.onnx");
  std::filesystem::create_symlink(blobs / "2", snapshot / "w.bin");
  CHECK(result_of(models::Model::load(snapshot / "model.onnx")) == std::vector<float>{1, -2});
}

TEST_CASE("a link to a model finds the weights beside its target") {
  const TemporaryFolder store;
  const TemporaryFolder links;
  write_file(store / "net.onnx", external_model("w.bin"));
  write_file(store / "w.bin", raw<float>({1, -2}));
  std::filesystem::create_symlink(store / "net.onnx", links / "model.onnx");
  CHECK(result_of(models::Model::load(links / "model.onnx")) == std::vector<float>{1, -2});
}

TEST_CASE("a file that is not a whole model is named for what it is") {
  const TemporaryFolder folder;
  const std::string path = folder / "{model}.onnx";
  const std::string pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a21\nsize 12345\n";
  CHECK_ERROR(models::Model::load(path), Io, path);
  CHECK_ERROR(models::Model::load(folder.path()), Io, "directory");
  write_file(path, pointer);
  CHECK_ERROR(models::Model::load(path), BadFormat, path, "Git LFS pointer");
  CHECK_ERROR(parse_model(external_model("{model}.onnx"), folder.path()), BadFormat, "Git LFS pointer");
  CHECK_ERROR(parse_model(""), BadFormat, "empty");
  CHECK_ERROR(parse_model("<!DOCTYPE html><html></html>"), BadFormat, "not an ONNX model", "web page");
  CHECK_ERROR(parse_model("PK\3\4 and more"), BadFormat, "ZIP archive", "PyTorch");
  CHECK_ERROR(parse_model(std::string("\x40\0\0\0\0\0\0\0{\"w\":{}}", 16)), BadFormat, "safetensors");
  CHECK_ERROR(parse_model("some words"), BadFormat, "not an ONNX model");

  const std::string whole = model_file(relu_graph);
  for (std::size_t size = 2; size < whole.size(); ++size) {
    CAPTURE(size);
    CHECK_ERROR(parse_model(whole.substr(0, size)), BadFormat, "truncated");
  }
}

TEST_CASE("a weight's data must match its shape") {
  CHECK_ERROR(parse_model(raw_model<float>(TensorProto::FLOAT, {1, 2, 3})), BadFormat, "'w'",
              "does not match its shape", "[2]");
  CHECK_ERROR(parse_model(weight_model(TensorProto::FLOAT, [](TensorProto& w) { w.add_float_data(1); })),
              BadFormat, "'w'", "does not match its shape");
  // Refused before anything of that size is allocated.
  CHECK_ERROR(
      parse_model(weight_model(TensorProto::INT64, [](TensorProto& w) { w.add_dims(1'000'000'000); })),
      BadFormat, "'w'");
  CHECK_ERROR(parse_model(weight_model(TensorProto::FLOAT, [](TensorProto& w) { w.add_dims(-1); })),
              BadFormat, "'w'", "negative");
}

TEST_CASE("a graph that is not well formed is named for what it is") {
  const auto parse = [](const std::string& nodes) {
    return parse_model(model_file("(float[2] x) => (float[2] y) {" + nodes + "}"));
  };
  CHECK_ERROR(parse("a = Add(x, b) b = Relu(a) y = Neg(b)"), BadFormat, "cycle", "Relu 'b'");
  CHECK_ERROR(parse("y = Add(x, ghost)"), BadFormat, "'ghost'", "no node");
  CHECK_ERROR(parse("y = Relu(x) y = Neg(x)"), BadFormat, "'y' is defined twice");
}

TEST_CASE("one message lists all that is unsupported, but not what is dead") {
  const std::string file = model_file(R"((float[2] x, string[1] s) => (float[2] y) {
    a = ImageDecoder(x) b = com.example.Fused(a) c = Cast<to = 17>(b) dead = RegexFullMatch(s)
    y = If(c) <then_branch = t () => (float[2] u) { u = StringSplit(x) }, else_branch = e () => (float[2] v) { v = Neg(x) }> })");
  CHECK_ERROR(parse_model(file), Unsupported,
              "ImageDecoder, StringSplit, com.example.Fused, dtype float8e4m3fn, dtype string");

  const TemporaryFolder folder;
  write_file(folder / "m.onnx", file);
  const unstable::ModelSummary summary = unstable::summarise_model(folder / "m.onnx");
  CHECK(summary.unsupported.size() == 5);
  CHECK(summary.inputs.size() == 2);
  CHECK(summary.nodes == 6);
  CHECK_ERROR(parse_model(model_file(relu_graph, 99)), Unsupported, "opset 99");
}

TEST_CASE("calls of a model's own functions become their bodies") {
  const std::string graph =
      R"((float[2] x) => (float[2] y) { t = own.Block<slope = 0.5>(x) y = own.Block<slope = 0.25>(t) }
    <domain: "own", opset_import: ["": 18]>
    Block <slope> (in) => (out) )";
  const models::Network network =
      text_network(graph + "{ t = Add(in, in) out = LeakyRelu<alpha: float = @slope>(t) }");
  CHECK(network(shared_engine().tensor(floats({-2, 3}))).read<float>() == std::vector<float>{-1, 12});
  CHECK_ERROR(text_network(graph + "{ out = own.Block(in) }"), BadFormat, "own.Block", "calls itself");
}

}  // namespace
}  // namespace tessera::testing
