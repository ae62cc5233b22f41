#include <tessera/ops/filters.hpp>

#include "ops/filter/sliding.hpp"

namespace tessera {

using namespace ops;

namespace {

struct BoxFilter {
  std::string_view name;
  PixelWindow window;
  Fold fold;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), inputs[0].dtype()}; }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    return slide(name, op[0], window, fold, op.dtype());
  }
  [[nodiscard]] Placement place(const Signature& op, int input) const { return window.place(op, input); }
};

Tensor box_filter(std::string_view op, const Tensor& x, int radius, const FilterOptions& options, Fold fold) {
  const auto window = PixelWindow::checked(op, x, options.layout, options.edge, radius, max_sliding_radius);
  return radius == 0 ? x : graph::make(BoxFilter{op, window, fold}, {x});
}

template <auto Function>
unstable::OpEntry box_entry(std::string_view name, std::string_view summary, Effect effect) {
  return {name,
          summary,
          {required(Parameter::Kind::Integer, "radius"), edge_choice(), layout_choice()},
          [](First x, Rest a) -> OpResults {
            return Function(x, a.integer("radius"),
                            {a.choice("layout", ImageLayout::Auto), a.choice("edge", Edge::Clamp)});
          },
          effect};
}

}  // namespace

Tensor box_blur(const Tensor& x, int radius, const FilterOptions& options) {
  require(x.dtype() != DType::Boolean, "box_blur: bools cannot be blurred; cast them");
  return box_filter("box_blur", x, radius, options, Fold::Sum);
}

Tensor erode(const Tensor& x, int radius, const FilterOptions& options) {
  return box_filter("erode", x, radius, options, Fold::Least);
}

Tensor dilate(const Tensor& x, int radius, const FilterOptions& options) {
  return box_filter("dilate", x, radius, options, Fold::Greatest);
}

OpEntries ops::box_filter_entries() {
  return {
      box_entry<box_blur>("box_blur", "The mean of a square around each pixel", Effect::Blends),
      box_entry<erode>("erode", "The least value in a square around each pixel", Effect::Filters),
      box_entry<dilate>("dilate", "The greatest value in a square around each pixel", Effect::Filters),
  };
}

}  // namespace tessera
