#include "tests/imaging/checks.hpp"

namespace tessera::testing {
namespace {

TEST_CASE("with an alpha axis, colours count by their alpha") {
  // Red, a quarter of blue, and a hidden green.
  const Table row = table({1, 3, 4}, {1, 0, 0, 1, 0, 0, 1, 0.25, 0, 1, 0, 0});
  const auto shrink = [](const Tensors& in) {
    return resize(in[0], {.axes = {1}, .sizes = {1}, .antialias = true, .alpha_axis = -1});
  };
  check_on_both("bytes", shrink, {table({1, 2, 4}, {255, 255, 255, 255, 0, 0, 0, 0}, DType::UInt8)},
                table({1, 1, 4}, {255, 255, 255, 128}, DType::UInt8), {});
  check_on_both(
      "resize",
      [](const Tensors& in) {
        return resize(
            in[0], {.axes = {1}, .sizes = {5}, .coordinates = CoordinateMode::AlignCorners, .alpha_axis = 2});
      },
      {row}, table({1, 5, 4}, {1, 0, 0, 1, 0.8, 0, 0.2, 0.625, 0, 0, 1, 0.25, 0, 0, 1, 0.125, 0, 1, 0, 0}));
  // So wide a blur weighs its three pixels alike.
  check_on_both(
      "blur", [](const Tensors& in) { return gaussian_blur(in[0], 1e4F, {.radius = 1, .alpha_axis = 2}); },
      {row}, table({1, 3, 4}, {8.0 / 9, 0, 1.0 / 9, 0.75, 0.8, 0, 0.2, 1.25 / 3, 0, 0, 1, 0.25 / 3}));
  check_on_both(
      "grid_sample",
      [](const Tensors& in) { return grid_sample(in[0], in[1], {.align_corners = true, .alpha_axis = 1}); },
      {table({1, 4, 2}, {1, 0, 0, 0, 0, 1, 1, 0.25}), table({1, 1, 1}, {0})},
      table({1, 4, 1}, {0.8, 0, 0.2, 0.625}));
  check_on_both(
      "letterbox",
      [](const Tensors& in) {
        return letterbox(in[0], {.width = 1, .height = 2, .fill = 0.25F, .alpha_axis = 2}).tensor;
      },
      {table({1, 2, 4}, {1, 0, 0, 1, 0, 1, 0, 0})}, table({2, 1, 4}, {1, 0, 0, 0.5, 0.25, 0.25, 0.25, 0.25}));
  CHECK_ERROR(shrink({zeros(shared_engine(), {2, 2, 3})}), InvalidArgument, "alpha_axis", "[2, 2, 3]");
}

TEST_CASE("fill_transparent reaches as far as it is asked, and changes only hidden colours") {
  for (const std::int64_t reach : {1, 3, 7, 30}) {
    const auto picture = [](std::int64_t filled) {
      return reference::tabulate({9, 20, 4}, DType::Float32, [&](const Sizes& at) {
        const std::int64_t distance = std::max(std::abs(at[0] - 1), std::abs(at[1] - 17));
        if (at[2] == 3) return distance == 0 ? 0.5 : 0.0;
        return distance <= filled ? 0.25 * static_cast<double>(at[2]) : 1.0;
      });
    };
    check_on_both(
        "fill " + std::to_string(reach),
        [&](const Tensors& in) { return fill_transparent(in[0], {.reach = reach}); }, {picture(0)},
        picture(reach));
  }
  check_on_both(
      "fill planes", [](const Tensors& in) { return fill_transparent(in[0], {.alpha_axis = 0}); },
      {table({4, 1, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 0.25})},
      table({4, 1, 3}, {1, 0.8, 0, 0, 0, 0, 0, 0.2, 1, 1, 0, 0.25}));
}

}  // namespace
}  // namespace tessera::testing
