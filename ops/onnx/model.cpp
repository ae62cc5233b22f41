#include <set>

#include <tessera/unstable/onnx.hpp>

#include "ops/onnx/files.hpp"
#include "ops/onnx/graph.hpp"

namespace tessera::onnx {
namespace {

std::string joined(const std::vector<std::string>& parts) {
  std::string text;
  for (const std::string& part : parts) text += (text.empty() ? "" : ", ") + part;
  return text;
}

/// Gives `read` a file's bytes and folders, and puts the path before what it throws.
template <class Read>
auto from_file(const std::string& path, Read read) {
  const std::uint64_t size = detail::size_of_file(path);
  try {
    detail::check_file_size(size);
    return read(detail::read_bytes(path, 0, size), detail::folders_of(path));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path, error.what());
  }
}

std::shared_ptr<const detail::Graph> runnable_graph(std::string_view bytes,
                                                    const std::vector<std::string>& folders) {
  auto graph = std::make_shared<detail::Graph>(detail::read_graph(bytes, folders));
  if (const std::vector<std::string> missing = detail::link(*graph); !missing.empty()) {
    fail(ErrorCode::Unsupported, "the model needs what is not supported: {}", joined(missing));
  }
  detail::simplify(*graph);
  return graph;
}

unstable::ModelSummary summarise(std::string_view bytes, const std::vector<std::string>& folders) {
  detail::Graph graph = detail::read_graph(bytes, folders);
  unstable::ModelSummary summary{.producer = graph.producer,
                                 .ir_version = graph.ir_version,
                                 .opset = graph.opset,
                                 .unsupported = detail::link(graph),
                                 .nodes = std::ssize(graph.nodes)};
  summary.inputs = graph.inputs;
  summary.outputs = graph.outputs;
  std::set<std::string> operators;
  for (const detail::Node& node : graph.nodes) operators.insert(node.type);
  summary.operators.assign(operators.begin(), operators.end());
  for (const detail::Value& value : graph.values) {
    if (value.constant) summary.weights += value.constant->shape.elements();
  }
  return summary;
}

}  // namespace

std::string to_string(const Port& port) {
  if (!port.shape) return fmt::format("{}: {} of any shape", port.name, port.dtype);
  std::vector<std::string> sizes;
  for (const auto& [size, symbol] : *port.shape) {
    sizes.push_back(size ? std::to_string(*size) : symbol.empty() ? "?" : symbol);
  }
  return fmt::format("{}: {} [{}]", port.name, port.dtype, joined(sizes));
}

Model::Model(std::shared_ptr<const detail::Graph> graph) : graph_(std::move(graph)) {}

Model Model::load(const std::string& path) { return Model(from_file(path, runnable_graph)); }

Model Model::parse(std::span<const std::byte> bytes, const std::string& folder) {
  return Model(runnable_graph({reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                              folder.empty() ? std::vector<std::string>{} : std::vector{folder}));
}

const std::vector<Port>& Model::inputs() const { return graph_->inputs; }
const std::vector<Port>& Model::outputs() const { return graph_->outputs; }

}  // namespace tessera::onnx

namespace tessera::unstable {

ModelSummary summarise_model(const std::string& path) { return onnx::from_file(path, onnx::summarise); }

std::vector<std::string> external_files(const onnx::Model& model) {
  return onnx::detail::Access::graph(model).external_files;
}

Array load_onnx_tensor(const std::string& path) { return onnx::from_file(path, onnx::detail::read_tensor); }

}  // namespace tessera::unstable
