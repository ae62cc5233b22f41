#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_set>
#include <vector>

#include <tessera/engine.hpp>

#include <tessera/unstable/numerics.hpp>

#include "engine/graph/op.hpp"
#include "glsl/shader.hpp"
#include "tex_util/placement.hpp"

namespace tessera::detail {

class Owner;
struct Texture;
using NodePtr = std::shared_ptr<Node>;

struct Storage {
  std::shared_ptr<Texture> texture;
  TextureLayout layout;
};

/// An op applied to inputs. Its results share it until they have been computed.
struct Operation {
  Operation(std::shared_ptr<const graph::Op> applied, graph::Tensors operands, graph::Types types)
      : op(std::move(applied)), inputs(std::move(operands)), results(std::move(types)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  /// Unlinks the chain behind it without recursion.
  ~Operation();

  std::shared_ptr<const graph::Op> op;
  graph::Tensors inputs;  ///< All real.
  graph::Types results;
  std::vector<std::weak_ptr<Node>> siblings;  ///< The nodes of the results, if there are several.
};

/// What a tensor stands for, until a plan runs.
struct Placeholder {
  enum class Kind : std::uint8_t { Tensor, Image, Numbers, State, Loop };
  Kind kind = Kind::Tensor;
  PixelFormat format = PixelFormat::Rgba8;  ///< This and the next are of an image.
  glsl::Sampler sampler = glsl::Sampler::Plain;
  NodePtr initial;  ///< Of a state.
};

/// What a `Tensor` points to. Its value never changes; where that value is kept does.
struct Node : std::enable_shared_from_this<Node> {
  std::shared_ptr<Owner> owner;
  Shape shape;
  DType dtype = DType::Float32;
  std::string name;
  unstable::Numerics numerics;

  std::shared_ptr<Operation> operation;
  int result = 0;  ///< Which of the operation's it is.
  std::shared_ptr<const Array> host;
  std::vector<Storage> storages;  ///< The same values, in one layout each.
  std::unique_ptr<Placeholder> placeholder;
  std::vector<NodePtr> parts;  ///< A complex tensor has nothing but its real and imaginary parts.
  NodePtr fault;               ///< Set if the work behind it can fail on the GPU; see faults.hpp.

  /// It was computed inside a pass and not kept.
  bool was_fused = false;

  [[nodiscard]] bool is_empty() const { return shape.elements() == 0; }
  /// Null if it has none in exactly this layout.
  [[nodiscard]] std::shared_ptr<Texture> texture_in(const TextureLayout& layout) const;
  /// Takes a texture as this tensor's, and lets go of what is then no longer needed.
  void keep(Storage storage);
  /// The texture of its source, if it is a pending view of one that leaves texels whole.
  [[nodiscard]] std::optional<Storage> viewed_storage() const;
};

NodePtr make_node(const std::shared_ptr<Owner>& owner, const Shape& shape, DType dtype);
NodePtr make_host_node(const std::shared_ptr<Owner>& owner, Array values);
/// The pending results of an op, whatever their size.
std::vector<NodePtr> make_pending_nodes(const std::shared_ptr<Owner>& owner,
                                        std::shared_ptr<const graph::Op> op, graph::Tensors inputs,
                                        graph::Types results);
/// The same for the one result of a kernel.
NodePtr make_kernel_node(std::shared_ptr<const glsl::Kernel> kernel, const std::vector<NodePtr>& inputs,
                         const graph::TensorType& result);
NodePtr make_complex_node(NodePtr real, NodePtr imaginary);
/// A pending node with the same values.
NodePtr make_copy_node(const NodePtr& source);
const std::shared_ptr<const glsl::Kernel>& copy_kernel();

/// An op that is lowered already: it is one kernel.
struct KernelOp {
  std::shared_ptr<const glsl::Kernel> kernel;
  graph::Types results;
  std::string_view name = kernel->name;

  [[nodiscard]] graph::Types infer(const graph::Tensors& /*inputs*/) const { return results; }
  [[nodiscard]] graph::Lowered lower(const graph::Lowering& /*lowering*/) const { return kernel; }
};

/// A real tensor itself, or the two parts of a complex one.
std::vector<NodePtr> real_nodes(const NodePtr& node);

/// The pending nodes behind `roots`, each after its inputs. `follows` says whether to go on through a node.
std::vector<Node*> pending_order(const std::vector<NodePtr>& roots,
                                 const std::function<bool(const Node&)>& follows);

/// Those of the pending nodes behind `roots` that something else holds too, and so can ask for later.
std::unordered_set<const Node*> shared_nodes(const std::vector<NodePtr>& roots);

/// Converts between the public handles and what they point to.
struct Access {
  /// Throws for a null tensor.
  static const NodePtr& node(const Tensor& tensor);
  static Tensor tensor(NodePtr node);
  static NodePtr take_node(Tensor& tensor) { return std::move(tensor.node_); }
  static Owner& owner(const Engine& engine);
  static Core& core(const Engine& engine);
  static Engine engine(std::shared_ptr<Core> handle) { return Engine(std::move(handle)); }
  static CompiledPlan& compiled(const Plan& plan);
  static Plan plan(std::shared_ptr<CompiledPlan> compiled);
  static const DrawRequest& request(const Drawing& drawing) { return drawing.request_; }
  static Drawing drawing(DrawRequest request) { return Drawing(std::move(request)); }
  static ReadbackState& state(const Readback& readback);
  static Readback readback(std::shared_ptr<ReadbackState> state);
};

}  // namespace tessera::detail
