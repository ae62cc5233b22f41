#include "tests/model/tflite/cases.hpp"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace tessera::testing {
namespace {

flexbuffers::Reference stored_part(const char* name) {
  static const std::vector<std::uint8_t> bytes = [] {
    std::ifstream file(TFLITE_CASES, std::ios::binary);
    if (!file) throw std::runtime_error("cannot read " TFLITE_CASES);
    return std::vector<std::uint8_t>(std::istreambuf_iterator<char>(file), {});
  }();
  return flexbuffers::GetRoot(bytes).AsMap()[name];
}

std::string blob_in(const flexbuffers::Reference& stored) {
  return {reinterpret_cast<const char*>(stored.AsBlob().data()), stored.AsBlob().size()};
}

template <class Read>
auto list_in(const flexbuffers::Reference& stored, Read read) {
  std::vector<decltype(read(stored))> list(stored.AsVector().size());
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = read(stored.AsVector()[i]);
  return list;
}

Array array_in(const flexbuffers::Reference& stored) {
  using enum DType;
  const flexbuffers::Vector parts = stored.AsVector();
  const std::string blob = blob_in(parts[2]);
  const auto bytes = std::as_bytes(std::span(blob));
  Array array{Shape(list_in(parts[1], [](auto size) { return size.AsInt64(); })),
              Float32,
              {bytes.begin(), bytes.end()}};
  for (const DType dtype : {Int32, Int64, UInt8, Boolean}) {
    if (to_string(dtype) == parts[0].AsString().str()) array.dtype = dtype;
  }
  array.validate();
  return array;
}

TfliteCase case_in(const flexbuffers::Reference& stored) {
  const flexbuffers::Map fields = stored.AsMap();
  return {.name = fields["name"].AsString().str(),
          .model = blob_in(fields["model"]),
          .operators = list_in(fields["operators"], [](auto type) { return type.AsString().str(); }),
          .inputs = list_in(fields["inputs"], array_in),
          .outputs = list_in(fields["outputs"], array_in),
          .steps = fields["steps"].AsInt32()};
}

}  // namespace

std::vector<Tensor> TfliteCase::placeholders(const Engine& engine) const {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const Array& input : inputs) tensors.push_back(engine.input(input.shape, input.dtype));
  return tensors;
}

const std::vector<TfliteCase>& tflite_cases() {
  static const std::vector<TfliteCase> cases = list_in(stored_part("cases"), case_in);
  return cases;
}

const TfliteCase& tflite_case(std::string_view name) {
  const auto found =
      std::ranges::find_if(tflite_cases(), [&](const TfliteCase& one) { return one.name.starts_with(name); });
  if (found == tflite_cases().end()) throw std::out_of_range("no case is called " + std::string(name));
  return *found;
}

std::string tflite_file(const std::string& name) { return blob_in(stored_part("files").AsMap()[name]); }

models::Model parse_tflite(std::string_view bytes) {
  return models::Model::parse(std::as_bytes(std::span(bytes)));
}

}  // namespace tessera::testing
