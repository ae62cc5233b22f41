#pragma once

#include <memory>
#include <string>
#include <vector>

#include <tessera/engine.hpp>

#include "glsl/kernel.hpp"
#include "tex_util/placement.hpp"

namespace tessera::detail {

struct Texture;
using NodePtr = std::shared_ptr<Node>;

struct Storage {
  std::shared_ptr<Texture> texture;
  TextureLayout layout;
};

/// A kernel applied to inputs. Its outputs share it until they have been computed.
struct Operation {
  Operation(glsl::Kernel applied, std::vector<NodePtr> operands)
      : kernel(std::move(applied)), inputs(std::move(operands)) {}
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  /// Unlinks the chain behind it without recursion.
  ~Operation();

  struct Output {
    std::weak_ptr<Node> node;
    DType dtype = DType::Float32;
  };

  glsl::Kernel kernel;
  std::vector<NodePtr> inputs;
  std::vector<Output> outputs;  ///< Only filled in if there are several.
};

/// What a tensor stands for, until a plan runs.
struct Placeholder {
  enum class Kind : std::uint8_t { Tensor, Image, Numbers, State };
  Kind kind = Kind::Tensor;
  PixelFormat format = PixelFormat::Rgba8;  ///< Of an image.
  NodePtr initial;                          ///< Of a state.
};

/// What a `Tensor` points to. Its value never changes; where that value is kept does.
struct Node : std::enable_shared_from_this<Node> {
  std::shared_ptr<Core> core;
  Shape shape;
  DType dtype = DType::Float32;
  /// Of an int64: every element is known to fit an int32, as indices and shapes do.
  bool fits_one_word = false;
  std::string name;

  std::shared_ptr<Operation> operation;
  std::shared_ptr<const Array> host;
  std::vector<Storage> storages;  ///< The same values, in one layout each.
  std::unique_ptr<Placeholder> placeholder;
  std::vector<NodePtr> parts;  ///< A complex tensor has nothing but its real and imaginary parts.
  NodePtr fault;               ///< Set if the work behind it can fail on the GPU; see faults.hpp.

  /// It was computed inside a pass and not kept.
  bool was_fused = false;

  [[nodiscard]] bool is_empty() const { return shape.elements() == 0; }
  [[nodiscard]] bool needs_two_words() const { return dtype == DType::Int64 && !fits_one_word; }
  /// Whether shaders get it as uniforms rather than from a texture.
  [[nodiscard]] bool is_uniform() const;
  /// Null if it has none in exactly this layout.
  [[nodiscard]] std::shared_ptr<Texture> texture_in(const TextureLayout& layout) const;
  /// Takes a texture as this tensor's, and lets go of what is then no longer needed.
  void keep(Storage storage);
  /// Shares its source's texture if it is a view of one. Returns whether it now has a texture.
  bool share_texture();
};

NodePtr make_node(const std::shared_ptr<Core>& core, const Shape& shape, DType dtype);
NodePtr make_host_node(const std::shared_ptr<Core>& core, Array values);
NodePtr make_complex_node(NodePtr real, NodePtr imaginary);
/// A pending node with the same values.
NodePtr make_copy_node(const NodePtr& source);
const glsl::Kernel& copy_kernel();

/// A real tensor itself, or the two parts of a complex one.
std::vector<NodePtr> real_nodes(const NodePtr& node);

/// The pending nodes behind `roots`, each after its inputs. `follows` says whether to go on through a node.
std::vector<Node*> pending_order(const std::vector<NodePtr>& roots,
                                 const std::function<bool(Node&)>& follows);

/// Converts between the public handles and what they point to.
struct Access {
  /// Throws for a null tensor.
  static const NodePtr& node(const Tensor& tensor);
  static Tensor tensor(NodePtr node);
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
