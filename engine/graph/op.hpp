#pragma once

// An op as data: a plain struct of attributes, with a `name` and these members. The last three are optional.
//
// - `infer(inputs)` gives the TensorType of its result, or the Types of several. It throws for unfit inputs.
// - `lower(lowering)` gives one kernel over its inputs, or its definition in simpler ops and kernels. It runs
//   when a plan is made, knows the device, and must not throw for what `infer` has accepted.
// - `place(signature, i)` tells how it moves its input i. Without that, it is taken to read all of the input
//   for each result.
// - `rewrite(inputs)` gives a cheaper way to the same values, or no tensor. See rewrite.hpp.
// - `view_start(inputs)` is set if the result is just the elements of input 0, in order, from this one on.
//
// `graph::make` in graph.hpp turns one into a tensor.

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <tessera/unstable/placement.hpp>

#include "glsl/kernel.hpp"

namespace tessera {
struct DeviceProfile;
}

namespace tessera::graph {

using unstable::Placement;

struct TensorType {
  Shape shape;
  DType dtype = DType::Float32;
};
using Types = std::vector<TensorType>;
using Tensors = std::vector<Tensor>;

/// One use of an op.
struct Signature {
  const Tensors& inputs;
  const Types& results;

  const Tensor& operator[](int input) const { return inputs.at(input); }
  /// These two are of the first result.
  [[nodiscard]] const Shape& shape() const { return results.front().shape; }
  [[nodiscard]] DType dtype() const { return results.front().dtype; }
};

struct Lowering : Signature {
  const DeviceProfile& device;
};

/// Either a kernel, or the tensors that stand for the op's results.
struct Lowered {
  // NOLINTBEGIN(google-explicit-constructor): `lower` returns whichever it has.
  Lowered(std::shared_ptr<const glsl::Kernel> shared) : kernel(std::move(shared)) {}
  Lowered(glsl::Kernel made) : kernel(std::make_shared<const glsl::Kernel>(std::move(made))) {}
  Lowered(Tensor result) : results{std::move(result)} {}
  Lowered(Tensors several) : results(std::move(several)) {}
  // NOLINTEND(google-explicit-constructor)

  std::shared_ptr<const glsl::Kernel> kernel;
  Tensors results;
};

/// Any such struct, as a node holds it.
class Op {
 public:
  Op() = default;
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;
  virtual ~Op() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual Types infer(const Tensors& inputs) const = 0;
  [[nodiscard]] virtual Lowered lower(const Lowering& lowering) const = 0;
  [[nodiscard]] virtual std::optional<Placement> place(const Signature& signature, int input) const = 0;
  [[nodiscard]] virtual Tensor rewrite(const Tensors& inputs) const = 0;
  [[nodiscard]] virtual std::optional<std::int64_t> view_start(const Tensors& inputs) const = 0;
};

template <class Attributes>
class OpOf final : public Op {
 public:
  explicit OpOf(Attributes attributes) : attributes_(std::move(attributes)) {}

  [[nodiscard]] const Attributes& attributes() const { return attributes_; }

  [[nodiscard]] std::string_view name() const override { return attributes_.name; }
  [[nodiscard]] Types infer(const Tensors& inputs) const override { return {attributes_.infer(inputs)}; }
  [[nodiscard]] Lowered lower(const Lowering& lowering) const override { return attributes_.lower(lowering); }

  [[nodiscard]] std::optional<Placement> place([[maybe_unused]] const Signature& signature,
                                               [[maybe_unused]] int input) const override {
    if constexpr (requires { &Attributes::place; }) return attributes_.place(signature, input);
    return std::nullopt;
  }
  [[nodiscard]] Tensor rewrite([[maybe_unused]] const Tensors& inputs) const override {
    if constexpr (requires { &Attributes::rewrite; }) return attributes_.rewrite(inputs);
    return {};
  }
  [[nodiscard]] std::optional<std::int64_t> view_start(
      [[maybe_unused]] const Tensors& inputs) const override {
    if constexpr (requires { &Attributes::view_start; }) return attributes_.view_start(inputs);
    return std::nullopt;
  }

 private:
  Attributes attributes_;
};

}  // namespace tessera::graph
