// Tells a file's format, and hands it to its reader.

#include <array>
#include <set>

#include <tessera/unstable/model.hpp>

#include "ops/model/onnx/reader.hpp"
#include "ops/model/tflite/reader.hpp"

namespace tessera::models {
namespace {

using detail::Graph;
using detail::Source;

std::string joined(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text;
}

/// What gets mistaken for a model that can be read, by the bytes that it has at an offset.
struct Lookalike {
  std::size_t offset;
  std::string_view bytes;
  std::string_view description;
};

constexpr std::string_view zip_archive =
    "a ZIP archive, as PyTorch's and Keras's files and MediaPipe's .task bundles are; export or unpack the "
    "model";
constexpr std::string_view web_page = "a web page; download the raw file";
constexpr auto lookalikes = std::to_array<Lookalike>({
    {0, "PK\3\4", zip_archive},
    {2, "PK\3\4", zip_archive},
    {0, "\x89HDF", "an HDF5 file, as Keras writes; export the model"},
    {0, "\x80\2", "a pickle, as PyTorch writes; export the model"},
    {0, "\x1F\x8B", "compressed with gzip; unpack it"},
    {0, "GGUF", "a GGUF file"},
    {4, "ORTM", "in ONNX Runtime's own format; take the .onnx file that it was made from"},
    {7, {"\0{\"", 3}, "a safetensors file, which has weights but no graph"},
    {0, "<!", web_page},
    {0, "<html", web_page},
    {0, "\x89PNG", "a PNG picture"},
    {0, "\xFF\xD8\xFF", "a JPEG picture"},
    {0, "\x93NUMPY", "a NumPy array"},
});

Graph read_graph(const Source& source) {
  const std::string_view bytes = source.file.bytes();
  const auto has = [&](std::size_t offset, std::string_view mark) {
    return bytes.size() > offset && bytes.substr(offset).starts_with(mark);
  };
  if (bytes.empty()) fail(ErrorCode::BadFormat, "the file is empty");
  detail::refuse_lfs_pointer(bytes, "the file");
  for (const auto& [offset, mark, description] : lookalikes) {
    if (has(offset, mark))
      fail(ErrorCode::BadFormat, "the file is not an ONNX model or a TFLite one, but {}", description);
  }
  Graph graph = has(4, "TFL3") ? detail::read_tflite(source) : detail::read_onnx(source);
  if (graph.outputs.empty()) fail(ErrorCode::BadFormat, "the model has no outputs");
  detail::expand_quantized_operators(graph);
  return graph;
}

/// Gives `read` a file, and puts the path before what it throws.
template <class Read>
auto from_file(const std::string& path, Read read) {
  Source source = Source::of_path(path);
  try {
    return read(std::move(source));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path, error.what());
  }
}

std::shared_ptr<const Graph> runnable_graph(const Source& source) {
  auto graph = std::make_shared<Graph>(read_graph(source));
  if (const std::vector<std::string> missing = detail::link(*graph); !missing.empty()) {
    fail(ErrorCode::Unsupported, "the model needs what is not supported: {}", joined(missing));
  }
  detail::simplify(*graph);
  return graph;
}

unstable::ModelSummary summarise(Source source) {
  source.reads_weights = false;
  Graph graph = read_graph(source);
  unstable::ModelSummary summary{
      .producer = graph.producer, .format = graph.format, .unsupported = link(graph)};
  summary.inputs = graph.inputs;
  summary.outputs = graph.outputs;
  std::set<std::string> operators;
  for_each_body(graph, [&](const detail::Body& body) {
    std::set<std::pair<std::string_view, std::string_view>> replaced;
    for (const detail::Node& node : body.nodes) {
      operators.insert(node.type_in_file());
      if (node.source.empty() || replaced.emplace(node.source, node.name).second) ++summary.nodes;
    }
  });
  summary.operators.assign(operators.begin(), operators.end());
  for (const detail::Value& value : graph.values) {
    if (value.constant) summary.weights += value.constant->shape.elements();
  }
  return summary;
}

}  // namespace

std::string to_string(const Port& port) {
  const std::string type = fmt::format("{}{}{}", port.is_optional ? "optional " : "",
                                       port.is_sequence ? "sequence of " : "", port.dtype);
  if (!port.shape) return fmt::format("{}: {} of any shape", port.name, type);
  std::vector<std::string> sizes;
  for (const auto& [size, symbol] : *port.shape) {
    sizes.push_back(size ? std::to_string(*size) : symbol.empty() ? "?" : symbol);
  }
  return fmt::format("{}: {} [{}]", port.name, type, joined(sizes));
}

Model::Model(std::shared_ptr<const Graph> graph) : graph_(std::move(graph)) {}

Model Model::load(const std::string& path) { return Model(from_file(path, runnable_graph)); }

Model Model::parse(std::span<const std::byte> bytes, const std::string& folder) {
  return Model(runnable_graph({detail::FileView({reinterpret_cast<const char*>(bytes.data()), bytes.size()}),
                               folder.empty() ? std::vector<std::string>{} : std::vector{folder}}));
}

const std::vector<Port>& Model::inputs() const { return graph_->inputs; }
const std::vector<Port>& Model::outputs() const { return graph_->outputs; }

}  // namespace tessera::models

namespace tessera::unstable {

ModelSummary summarise_model(const std::string& path) { return models::from_file(path, models::summarise); }

std::vector<std::string> tflite_operators() { return models::detail::tflite_operators(); }

std::vector<std::string> external_files(const models::Model& model) {
  return models::detail::Access::graph(model).external_files;
}

std::optional<std::vector<Array>> load_onnx_datum(const std::string& path, const models::Port& port) {
  return models::from_file(path, [&](const models::Source& source) { return read_onnx_datum(source, port); });
}

Array load_onnx_tensor(const std::string& path) { return load_onnx_datum(path, {}).value().front(); }

}  // namespace tessera::unstable
