#include <tessera/tensor.hpp>

#include <algorithm>

#include "engine/graph/host_evaluation.hpp"
#include "engine/run/evaluate.hpp"
#include "tex_util/require.hpp"

namespace tessera {
namespace {

using detail::Access;
using detail::Node;
using detail::NodePtr;

const detail::Storage* first_storage(const Tensor& tensor) {
  const NodePtr part = real_nodes(Access::node(tensor)).front();
  return part->storages.empty() ? nullptr : &part->storages.front();
}

}  // namespace

Shape Tensor::shape() const { return Access::node(*this)->shape; }
DType Tensor::dtype() const { return Access::node(*this)->dtype; }
Engine Tensor::engine() const { return core_of(*Access::node(*this)).engine(); }
std::string Tensor::name() const { return Access::node(*this)->name; }

Residence Tensor::residence() const {
  const std::vector<NodePtr> parts = real_nodes(Access::node(*this));
  if (std::ranges::any_of(parts, [](const NodePtr& part) { return part->operation || part->placeholder; }))
    return Residence::Pending;
  return std::ranges::any_of(parts, [](const NodePtr& part) { return part->storages.empty(); })
             ? Residence::Host
             : Residence::Gpu;
}

std::optional<PhysicalType> Tensor::physical_type() const {
  const detail::Storage* storage = first_storage(*this);
  return storage != nullptr ? std::optional(storage->layout.physical_type()) : std::nullopt;
}

std::optional<TextureSize> Tensor::texture_size() const {
  const detail::Storage* storage = first_storage(*this);
  return storage != nullptr ? std::optional(storage->layout.size) : std::nullopt;
}

Tensor Tensor::named(std::string_view name) const {
  const NodePtr& node = Access::node(*this);
  const std::vector<NodePtr> parts = real_nodes(node);
  // Arguments find their inputs by name.
  if (std::ranges::all_of(parts, [](const NodePtr& part) { return part->placeholder != nullptr; }))
    return *this;
  for (Node* pending : detail::pending_order(parts, [](const Node& behind) { return behind.name.empty(); })) {
    pending->name = name;
  }
  if (node->name.empty()) node->name = name;
  return *this;
}

Tensor Tensor::eval() const {
  detail::evaluate_tensors(core_of(*Access::node(*this)), {*this});
  return *this;
}

Tensor Tensor::eval_on_host() const {
  core_of(*Access::node(*this)).require_open();
  return Access::tensor(detail::evaluate_on_host(node_));
}

void Tensor::copy_to(const BufferView& buffer) const {
  const NodePtr& node = Access::node(*this);
  require(node->parts.empty() && node->dtype != DType::Int64,
          "copy_to: an element of {} takes more than 32 bits; cast it, or stack its parts", node->dtype);
  detail::Core& core = core_of(*node);
  core.call([&](detail::Gpu& gpu) {
    if (!node->is_empty())
      gpu.transfers.copy_words(detail::evaluate(core, {{node, detail::Form::Words}}).front(), buffer);
  });
}

LentTexture Tensor::lend() const {
  const NodePtr& node = Access::node(*this);
  require(node->parts.empty(), "lend: a complex64 tensor has two textures; lend real() and imag()");
  require(!node->is_empty(), "lend: the empty tensor {} has no texture", node->shape);
  detail::Storage storage;
  core_of(*node).call([&](detail::Gpu& gpu) {
    storage = detail::evaluate(core_of(*node), {{node, detail::Form::Lent}}).front();
    // A view or a plan's temporary can lie in a corner of a larger texture.
    if (storage.texture->spec.size != storage.layout.size)
      storage = detail::evaluate(core_of(*node), {{make_copy_node(node)}}).front();
    detail::issue(gpu.gl, gpu.barriers.take_all());
  });
  const TextureLayout& layout = storage.layout;
  return {storage.texture->name,  target_of(storage.texture->spec),
          layout.physical_type(), layout.size,
          layout.grid(),          storage.texture};
}

}  // namespace tessera
