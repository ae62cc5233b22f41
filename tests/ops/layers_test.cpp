// Regions of interest, grids and the rarer layers.

#include <cmath>

#include "tests/ops/cases.hpp"
#include "tests/ops/reference/layers.hpp"
#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

Input box_list(const std::vector<double>& corners) {
  return {.shape = {std::ssize(corners) / 4, 4}, .listed = corners};
}

/// For pictures of 9 by 11.
Input awkward_boxes() {
  return box_list({
      1.25, 0.5,  9.75, 7.25,  // Inside.
      -4,   -3,   17,   11,    // Whole bins, with samples just where the picture stops counting.
      20,   2,    30.5, 5,     // Outside.
      3,    4,    3,    4,     // Empty.
      8.5,  7,    2,    1.5,   // Inside out.
      4.25, 3.25, 4.5,  3.75,  // Within a pixel.
      -250, -150, 200,  310,   // Nearly all outside.
  });
}

TEST_CASE("roi_align samples boxes that are data", "[layers][quick]") {
  const Input x = floats({2, 5, 9, 11});
  const Input pictures = listed({1, 0, 1, -1, 0, 2, 1}, Int64);
  check_cases({
      {OP(roi_align(a, b, {.height = 2, .width = 7, .pictures = c})), Summed, {x, awkward_boxes(), pictures}},
      {OP(roi_align(a, b,
                    {.height = 3, .width = 2, .pictures = c, .scale = 0.5F, .samples = 2, .aligned = false})),
       Summed,
       {x, awkward_boxes(), pictures}},
      {OP(roi_align(a, b, {.height = 3, .width = 5, .aligned = false, .pooling = RoiPooling::MaxTerm})),
       Summed,
       {floats({1, 1, 9, 11}, -3, 1), awkward_boxes()}},
      {OP(roi_align(a, b, {.height = 5, .width = 3, .samples = 1, .channels_last = true})),
       Summed,
       {typed(UInt8, {1, 9, 11, 3}), awkward_boxes()}},
      {OP(roi_align(a, b, {.height = 2})), Exact, {floats({1, 3, 9, 11}), floats({0, 4})}},
  });
}

TEST_CASE("roi_pool takes the greatest pixel of each bin", "[layers]") {
  check_cases({
      {OP(roi_pool(a, b, {.height = 2, .width = 3, .pictures = c})),
       Exact,
       {floats({2, 5, 9, 11}, -3, 0), awkward_boxes(), integers({7}, 0, 1)}},
      {OP(roi_pool(a, b, {.height = 7, .width = 6, .scale = 0.5F, .channels_last = true})),
       Exact,
       {floats({1, 61, 67, 1}), integers({21, 4}, -20, 140)}},
  });
}

TEST_CASE("a bin may have more samples than one loop can take", "[layers]") {
  const Input x = floats({1, 3, 270, 290}, 0, 3);
  const Input boxes = box_list({0, 0, 290, 270, -300, -20, 400, 280, 5, 7, 20, 30});
  check_large_cases({
      {OP(roi_align(a, b, {})), Summed, {x, boxes}},
      {OP(roi_pool(a, b, {})), Exact, {floats({1, 1, 270, 290}), boxes}},
  });
}

TEST_CASE("a box that cannot be pooled gives NaN, and spoils no other", "[layers]") {
  const Engine engine = shared_engine();
  const float nan = std::nanf("");
  const std::vector<float> corners{0, 0, 3, nan, 0, 0, 1e9F, 1, 0, 0, 2000, 1, 0, 0, 800, 1};
  const Tensor boxes = engine.tensor({4, 4}, corners);
  const Tensor x = filled(engine, {1, 1, 1, 400}, 2);
  for (const Tensor& pooled : {roi_align(x, boxes, {.width = 8}), roi_pool(x, boxes, {.width = 8})}) {
    const Values first_bins = read_computed(slice(pooled, 3, {0, 1})).values<double>();
    CHECK(std::isnan(first_bins[0]));
    CHECK(std::isnan(first_bins[1]));
    CHECK(std::isnan(first_bins[2]));
    CHECK(first_bins[3] == Approx(2));
  }
}

TEST_CASE("affine grids in one to three dimensions", "[layers]") {
  check_cases({
      {OP(affine_grid(a, {5, 7})), Summed, {floats({3, 2, 3})}},
      {OP(affine_grid(a, {3, 1, 5}, {.align_corners = true})), Summed, {floats({2, 3, 4})}},
      {OP(affine_grid(a, {9})), Summed, {integers({1, 1, 2})}},
  });
}

TEST_CASE("the grid of a flip makes grid_sample flip", "[layers]") {
  const Engine engine = shared_engine();
  const Tensor mirror = engine.tensor({1, 2, 3}, std::vector<float>{-1, 0, 0, 0, 1, 0});
  const Tensor flipped = grid_sample(counting(engine, {1, 1, 2, 4}), affine_grid(mirror, {2, 4}));
  CHECK(read_computed(flipped).values<double>() == Values{3, 2, 1, 0, 7, 6, 5, 4});
}

TEST_CASE("deformable convolution", "[layers]") {
  check_cases({
      {OP(deform_conv(a, b, c, {.padding = {1}})),
       Summed,
       {floats({1, 4, 5, 3}), floats({3, 4, 3, 3}, -1, 1), floats({1, 18, 5, 3})}},
      {OP(deform_conv(a, b, c,
                      {.mask = d,
                       .bias = e,
                       .stride = {2, 1},
                       .padding = {{1, 0}, {0, 1}},
                       .dilation = {1, 2},
                       .groups = 2})),
       Summed,
       {floats({2, 6, 5, 5}), floats({4, 3, 2, 3}, -1, 1), floats({2, 36, 3, 2}), floats({2, 18, 3, 2}, 0, 1),
        floats({4})}},
      {OP(deform_conv(a, b, c, {.mask = d, .channels_last = true})),
       Summed,
       {floats({1, 7, 3}), floats({5, 3, 3}, -1, 1), floats({1, 5, 3}), floats({1, 5, 3})}},
      {OP(deform_conv(a, b, c)),
       Summed,
       {floats({1, 1, 3, 3, 3}), floats({1, 1, 2, 1, 2}), floats({1, 12, 2, 3, 2}, -1, 1)}},
  });
}

TEST_CASE("col2im sums the windows that overlap", "[layers]") {
  check_cases({
      {OP(col2im(a, {5, 7}, {2, 3})), Summed, {floats({2, 18, 20})}},
      {OP(col2im(a, {7, 9}, {2, 5}, {.stride = {2, 3}, .padding = {{1, 1}, {0, 2}}, .dilation = {2, 1}})),
       Summed,
       {floats({1, 30, 12})}},
      {OP(col2im(a, {11}, {2}, {.stride = {4}})), Exact, {integers({3, 4, 3})}},
      {OP(col2im(a, {2, 3, 2, 3}, {2})), Summed, {floats({1, 16, 4})}},
  });
}

TEST_CASE("lp_pool", "[layers]") {
  check_cases({
      {OP(lp_pool(a, {3, 2}, 2, {.stride = {2}, .padding = {{1, 0}}, .ceil_mode = true})),
       Close,
       {floats({2, 3, 7, 8})}},
      {OP(lp_pool(a, {3}, 1.5F, {.dilation = {2}, .channels_last = true})), Close, {integers({1, 11, 3})}},
      {OP(lp_pool(a, {5, 7}, 3)), Close, {floats({1, 3, 5, 7})}},
      // The sums of the squares are beyond float16.
      {OP(lp_pool(a, {3}, 2)), Close, {floats({1, 3, 5, 7}, 200, 400)}},
  });
}

TEST_CASE("reverse_sequence clamps its lengths", "[layers]") {
  check_cases({
      {OP(reverse_sequence(a, b)), Exact, {odd(), listed({5, 2, 0}, Int32)}},
      {OP(reverse_sequence(a, b * b * b, {.axis = 0, .batch_axis = -2})),
       Exact,
       {odd(Int64), listed({1, 2, -2000, 2000, 0}, Int64)}},
      {OP(reverse_sequence(a, b, {.axis = -1})), Exact, {odd(Complex64), listed({4, 7, 3}, UInt8)}},
  });
}

TEST_CASE("regions, grids and the rarer layers refuse bad arguments", "[layers]") {
  const Engine engine = shared_engine();
  const Tensor x = engine.input({1, 4, 5, 7});
  const Tensor boxes = engine.input({3, 4});
  const Tensor indices = engine.input({2}, Int32);
  CHECK_ERROR(roi_align(x, x, {}), InvalidArgument, "roi_align", "[R, 4]");
  CHECK_ERROR(roi_align(boxes, boxes, {}), InvalidArgument, "roi_align", "rank 2");
  CHECK_ERROR(roi_align(x, boxes, {.height = 0}), InvalidArgument, "roi_align", "[0, 1]");
  CHECK_ERROR(roi_align(x, boxes, {.samples = -1}), InvalidArgument, "roi_align", "-1");
  CHECK_ERROR(roi_align(x, boxes, {.samples = 125}), LimitExceeded, "roi_align", "125");
  CHECK_ERROR(roi_pool(x, boxes, {.height = std::int64_t{1} << 62}), LimitExceeded, "roi_pool");
  CHECK_ERROR(roi_pool(x, boxes, {.pictures = indices}), InvalidArgument, "roi_pool", "3 boxes");
  CHECK_ERROR(roi_pool(engine.input({2, 1, 5, 7}), boxes, {}), InvalidArgument, "roi_pool", "pictures");
  CHECK_ERROR(affine_grid(engine.input({1, 2, 3}), {4, 5, 6}), InvalidArgument, "affine_grid", "[N, 3, 4]");
  CHECK_ERROR(affine_grid(engine.input({1, 2, 3}), {4, -5}), InvalidArgument, "affine_grid", "-5");

  const Tensor weights = engine.input({2, 4, 3, 3});
  CHECK_ERROR(deform_conv(x, weights, x), InvalidArgument, "deform_conv", "[1, 18, 3, 5]");
  CHECK_ERROR(deform_conv(x, weights, engine.input({1, 54, 3, 5})), InvalidArgument, "deform_conv", "54");
  CHECK_ERROR(deform_conv(x, weights, engine.input({1, 18, 3, 5}), {.mask = x}), InvalidArgument,
              "deform_conv", "[1, 9, 3, 5]");
  CHECK_ERROR(deform_conv(x, weights, x, {.groups = 3}), InvalidArgument, "deform_conv", "3 groups");
  CHECK_ERROR(col2im(engine.input({1, 6, 12}), {5, 7}, {2, 3}), InvalidArgument, "col2im", "[N, C * 6, 20]");
  CHECK_ERROR(col2im(engine.input({1, 40000, 1}), {200, 200}, {200}), LimitExceeded, "col2im", "[200, 200]");
  CHECK_ERROR(lp_pool(x, {2}, 0), InvalidArgument, "lp_pool", "p is 0");
  CHECK_ERROR(reverse_sequence(x, indices), InvalidArgument, "reverse_sequence", "[2]");
  CHECK_ERROR(reverse_sequence(x, indices, {.axis = 0}), InvalidArgument, "reverse_sequence", "both");
}

}  // namespace
}  // namespace tessera::testing
