#include "tests/model/text_models.hpp"

#include <onnx/defs/parser.h>

#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <stdexcept>

namespace tessera::testing {
namespace {

template <class Message>
void parse_text(Message& message, const std::string& text) {
  const auto status = ::onnx::OnnxParser::Parse(message, text.c_str());
  if (!status.IsOK()) throw std::runtime_error(status.ErrorMessage());
}

}  // namespace

std::string model_file(const std::string& graph, int opset) {
  ::onnx::ModelProto model;
  parse_text(model, "<ir_version: 10, opset_import: [\"\": " + std::to_string(opset) + "]> test " + graph);
  return model.SerializeAsString();
}

onnx::Model parse_model(const std::string& file, const std::string& folder) {
  return onnx::Model::parse(std::as_bytes(std::span(file)), folder);
}

onnx::Network text_network(const std::string& graph, int opset, const onnx::NetworkOptions& options) {
  return {shared_engine(), parse_model(model_file(graph, opset)), options};
}

std::vector<Array> run_nodes(int opset, const std::string& nodes, const std::vector<Array>& inputs) {
  using Element = ::onnx::TensorProto;
  const std::map<DType, int> element_types{
      {DType::Float32, Element::FLOAT}, {DType::Float16, Element::FLOAT16}, {DType::Int32, Element::INT32},
      {DType::Int64, Element::INT64},   {DType::UInt8, Element::UINT8},     {DType::Boolean, Element::BOOL}};
  ::onnx::ModelProto model;
  model.set_ir_version(10);
  model.add_opset_import()->set_version(opset);
  ::onnx::GraphProto& graph = *model.mutable_graph();
  parse_text(*graph.mutable_node(), "{" + nodes + "}");
  for (const std::string& name : graph.node().rbegin()->output()) graph.add_output()->set_name(name);

  const Engine engine = shared_engine();
  std::vector<Tensor> tensors;
  for (const Array& input : inputs) {
    ::onnx::ValueInfoProto& port = *graph.add_input();
    port.set_name(std::string(1, static_cast<char>('a' + tensors.size())));
    port.mutable_type()->mutable_tensor_type()->set_elem_type(element_types.at(input.dtype));
    tensors.push_back(engine.tensor(input));
  }
  std::vector<Array> results;
  for (const Tensor& output : onnx::Network(engine, parse_model(model.SerializeAsString())).run(tensors)) {
    CHECK(output.residence() != Residence::Host);
    results.push_back(output.read_array());
  }
  return results;
}

void write_file(const std::string& path, const std::string& bytes) {
  REQUIRE(std::ofstream(path, std::ios::binary) << bytes);
}

Array counting(const Shape& shape) {
  std::vector<float> values(static_cast<std::size_t>(shape.elements()));
  std::iota(values.begin(), values.end(), 1.0F);
  return floats(shape, values);
}

Array scattered(const Shape& shape) {
  std::vector<float> values = counting(shape).values<float>();
  for (float& value : values) value = static_cast<float>(std::sin(double{value} * value));
  return floats(shape, values);
}

void check_same(const Array& got, const Array& want) {
  REQUIRE(got.shape == want.shape);
  REQUIRE(got.dtype == want.dtype);
  if (!is_float(want.dtype)) {
    CHECK(got.values<double>() == want.values<double>());
    return;
  }
  const std::vector<double> actual = got.values<double>();
  const std::vector<double> expected = want.values<double>();
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CAPTURE(i);
    REQUIRE(actual[i] == Approx(expected[i]).epsilon(1e-5).margin(1e-5));
  }
}

}  // namespace tessera::testing
