#include "ops/nn/window.hpp"

#include <algorithm>
#include <numeric>

#include "ops/support/arguments.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::ops {

int spatial_rank(std::string_view op, const Tensor& x) {
  require_real(op, x);
  require(x.rank() >= 3 && x.rank() <= 5,
          "{}: the input {} must have a batch axis, a channel axis and one to three spatial axes", op,
          x.shape());
  return x.rank() - 2;
}

Shape per_axis(std::string_view op, std::string_view role, const SpatialSizes& sizes, int rank,
               std::int64_t least) {
  require(sizes.size() <= 1 || std::ssize(sizes) == rank,
          "{}: {} has {} entries, but the input has {} spatial axes", op, role, sizes.size(), rank);
  const Shape each = sizes.size() > 1 ? Shape(sizes) : Shape::filled(rank, sizes.empty() ? least : sizes[0]);
  require(std::ranges::all_of(each, [&](auto size) { return size >= least && size <= max_elements; }),
          "{}: {} is {}, but each entry must be from {} to {}", op, role, each, least, max_elements);
  return each;
}

Window checked_window(std::string_view op, const Shape& taps, const SpatialSizes& stride,
                      const SpatialSizes& dilation, const std::vector<Padding>& padding, bool channels_last) {
  SpatialSizes before;
  SpatialSizes after;
  for (const Padding& ends : padding) {
    before.push_back(ends.before);
    after.push_back(ends.after);
  }
  const int rank = taps.rank();
  require(taps.elements() > 0, "{}: the window {} is empty", op, taps);
  return {taps,
          per_axis(op, "stride", stride, rank, 1),
          per_axis(op, "dilation", dilation, rank, 1),
          per_axis(op, "padding", before, rank, 0),
          per_axis(op, "padding", after, rank, 0),
          channels_last};
}

Shape windows_in(std::string_view op, const Shape& input, const Window& window, bool ceil_mode) {
  Shape shape = input;
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    std::int64_t& size = shape[window.axis(spatial)];
    const std::int64_t stride = window.stride[spatial];
    const std::int64_t end = size + window.before[spatial];
    const std::int64_t slack =
        end + window.after[spatial] - window.span(spatial) + (ceil_mode ? stride - 1 : 0);
    require(slack >= 0, "{}: a window of {} does not fit axis {} of {}, which is {} long with its padding",
            op, window.span(spatial), window.axis(spatial), input, end + window.after[spatial]);
    size = slack / stride + 1;
    if (ceil_mode && (size - 1) * stride >= end) --size;
  }
  check_shape(op, shape);
  return shape;
}

Placement windowed_placement(const Signature& op, const Window& window, bool ceil_mode) {
  Placement placement = unstable::unmoved(op[0].shape(), op.shape());
  for (int spatial = 0; spatial < window.rank(); ++spatial) {
    const auto stride = static_cast<double>(window.stride[spatial]);
    const auto before = static_cast<double>(window.before[spatial]);
    const double overlap = static_cast<double>(window.span(spatial)) - stride;
    placement.axes[window.axis(spatial)] = {.from = window.axis(spatial),
                                            .scale = stride,
                                            .offset = overlap / 2 - before,
                                            .resampled = stride != 1,
                                            .before = before,
                                            .after = overlap - before,
                                            .growth = before + static_cast<double>(window.after[spatial]) -
                                                      overlap + (ceil_mode ? stride - 1 : 0),
                                            .alignment = window.stride[spatial]};
  }
  return placement;
}

void for_each_tap(glsl::Invocation& in, const glsl::Block& block, const Window& window,
                  std::int64_t most_written_out, glsl::Values& carried,
                  const std::function<void(const glsl::Index& tap)>& body) {
  std::vector<int> order(window.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](int spatial) { return block.along[window.axis(spatial)].size(); });
  Shape written_out = Shape::filled(window.rank(), 1);
  for (const int spatial : order) {
    if (written_out.elements() * window.taps[spatial] <= most_written_out)
      written_out[spatial] = window.taps[spatial];
  }
  glsl::Index looped(window.rank());
  const std::function<void(int)> loop_from = [&](int spatial) {
    if (spatial < window.rank()) {
      return in.loop({0, window.taps[spatial], written_out[spatial]}, carried, [&](const glsl::Coord& tap) {
        looped[spatial] = tap;
        loop_from(spatial + 1);
      });
    }
    for (std::int64_t i = 0; i < written_out.elements(); ++i) {
      glsl::Index tap = glsl::unflatten(i, written_out);
      std::ranges::transform(tap, looped, tap.begin(), std::plus{});
      body(tap);
    }
  };
  loop_from(0);
}

}  // namespace tessera::ops
