// A shader cannot choose where it writes, so each element of the image looks for the taps that land on it.

#include <tessera/ops/nn.hpp>

#include "ops/nn/window.hpp"
#include "ops/support/element_loop.hpp"
#include "ops/support/entries.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

struct Col2Im {
  static constexpr std::string_view name = "col2im";
  Shape sizes;
  Window window;

  /// Without dilation, the taps that can land on one element are a stride apart.
  [[nodiscard]] std::int64_t spacing(int spatial) const {
    return window.dilation[spatial] == 1 ? window.stride[spatial] : 1;
  }
  /// How many taps an element tries along each axis.
  [[nodiscard]] Shape tries() const {
    Shape counts = window.taps;
    for (int spatial = 0; spatial < window.rank(); ++spatial)
      counts[spatial] = ceil_div(counts[spatial], spacing(spatial));
    return counts;
  }
  /// How many windows there are along each axis.
  [[nodiscard]] Shape windows() const {
    return sub_shape(windows_in(name, replace_axes(sizes, 0, 0, {1, 1}), window), 2, window.rank() + 2);
  }

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    require_real(name, inputs[0]);
    const Shape& columns = inputs[0].shape();
    const std::int64_t taps = window.taps.elements();
    require(columns.rank() == 3 && columns[1] % taps == 0 && columns[2] == windows().elements(),
            "{}: the input is {}, but windows of {} in an image of {} call for [N, C * {}, {}]", name,
            columns, window.taps, sizes, taps, windows().elements());
    for (int spatial = 0; spatial < window.rank(); ++spatial)
      check_shape(name, {sizes[spatial] + window.before[spatial] + window.after[spatial]});
    if (tries().elements() > glsl::max_loop_steps) {
      fail(ErrorCode::LimitExceeded, "{}: windows of {} pass the limit of {} taps on one element", name,
           window.taps, glsl::max_loop_steps);
    }
    return {replace_axes(sizes, 0, 0, {columns[0], columns[1] / taps}), sum_dtype(inputs[0].dtype())};
  }

  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto function = [*this, tried = tries(), counts = windows(), dtype = op.dtype()](
                              Invocation& in, const glsl::Block& block) {
      const auto add_tap = [&](const Index& at, const Coord& step, const Value& total) {
        Index tap = unflatten(step, tried);
        Index place;
        Value lands = true;
        for (int spatial = 0; spatial < window.rank(); ++spatial) {
          const Coord padded = at[window.axis(spatial)] + window.before[spatial];
          tap[spatial] = tap[spatial] * spacing(spatial) + padded % spacing(spatial);
          const Coord start = padded - tap[spatial] * window.dilation[spatial];
          place.push_back(max(start, 0) / window.stride[spatial]);
          lands = lands && tap[spatial] < window.taps[spatial] && place.back() < counts[spatial] &&
                  equal(place.back() * window.stride[spatial], start);
        }
        const Coord row = at[1] * window.taps.elements() + flatten(tap, window.taps);
        return select(lands, total + in.read(0, {at[0], row, flatten(place, counts)}), total);
      };
      glsl::Values sums = fold_each(
          in, block, {0, tried.elements()}, [&](const Index&) { return convert(0, glsl::type_of(dtype)); },
          add_tap);
      for (Value& sum : sums) sum = narrow(sum, dtype);
      return sums;
    };
    const auto reads = static_cast<double>(tries().elements());
    return glsl::block_kernel(name, {.reads = reads, .flops = reads}, function);
  }
};

}  // namespace

Tensor col2im(const Tensor& x, const Shape& sizes, const SpatialSizes& window, const Col2ImOptions& options) {
  const std::string_view op = Col2Im::name;
  require(sizes.rank() > 0 && !window.empty(), "{}: the image and the window each need a size", op);
  check_rank(op, sizes.rank() + 2);
  check_shape(op, sizes);
  const Shape taps = per_axis(op, "the window", window, sizes.rank(), 1);
  check_shape(op, taps);
  return graph::make(
      Col2Im{sizes, checked_window(op, taps, options.stride, options.dilation, options.padding, false)}, {x});
}

OpEntries ops::col2im_entries() {
  using enum Parameter::Kind;
  return {
      {"col2im",
       "Adds up the windows in the columns of x into an image",
       {required(Integer, "size").list(), named(Integer, "window").list(), named(Integer, "stride").list(),
        named(Integer, "padding").list(), named(Integer, "dilation").list()},
       [](First x, Rest a) -> OpResults {
         return col2im(x, Shape(a.integers("size")), a.integers("window"),
                       {a.integers("stride"), padding_pairs(a.integers("padding")), a.integers("dilation")});
       }},
  };
}

}  // namespace tessera
