#include <tessera/ops/filters.hpp>

#include "ops/image/picture.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

struct Gradient {
  enum class Part : std::uint8_t { Magnitude, X, Y };

  static constexpr std::string_view name = "gradients";
  PixelWindow window;
  GradientKernel kernel;
  Part part;

  [[nodiscard]] Value along(Invocation& in, const Index& at, Part direction) const {
    const auto difference = [&](int aside) {
      const auto read = [&](int step) {
        return convert(
            direction == Part::X ? window.read(in, at, aside, step) : window.read(in, at, step, aside),
            glsl::Type::Float);
      };
      return read(1) - read(-1);
    };
    if (kernel == GradientKernel::Central) return difference(0) * 0.5F;
    const bool is_sobel = kernel == GradientKernel::Sobel;
    return difference(0) * (is_sobel ? 2.0F : 10.0F) +
           (difference(-1) + difference(1)) * (is_sobel ? 1.0F : 3.0F);
  }

  static TensorType infer(const Tensors& inputs) {
    return {inputs[0].shape(), float_dtype(inputs[0].dtype())};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [*this, dtype = op.dtype()](Invocation& in, const Index& at) {
      if (part != Part::Magnitude) return narrow(along(in, at, part), dtype);
      const Value x = along(in, at, Part::X);
      const Value y = along(in, at, Part::Y);
      return narrow(sqrt(x * x + y * y), dtype);
    };
    return glsl::map_kernel(name, {.cost = 16, .reads = 8}, map);
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const { return window.place(op, input); }
};

}  // namespace

Gradients gradients(const Tensor& x, const GradientOptions& options) {
  using enum Gradient::Part;
  const auto window = PixelWindow::checked(Gradient::name, x, options.layout, options.edge, 1, 1);
  const auto part = [&](Gradient::Part which) {
    return graph::make(Gradient{window, options.kernel, which}, {x});
  };
  return {part(Magnitude), part(X), part(Y)};
}

OpEntries ops::gradient_entries() {
  return {
      several({"gradients",
               "How steeply a picture changes: in all, to the right and downwards",
               {choice("kernel", {"sobel", "scharr", "central"}), edge_choice(), layout_choice()},
               [](First x, Rest a) -> OpResults {
                 const Gradients found =
                     gradients(x, {a.choice("kernel", GradientKernel::Sobel),
                                   a.choice("layout", ImageLayout::Auto), a.choice("edge", Edge::Clamp)});
                 return {{found.magnitude, found.x, found.y}, {"magnitude", "x", "y"}};
               },
               Effect::Filters}),
  };
}

}  // namespace tessera
