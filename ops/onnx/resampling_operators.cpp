// Operators that interpolate.

#include <algorithm>
#include <array>

#include <tessera/ops/resample.hpp>

#include "ops/onnx/operator.hpp"

namespace tessera::onnx::detail {
namespace {

Interpolation interpolation_of(const Call& call, Interpolation otherwise) {
  return call.choice<Interpolation>("mode", {{"", otherwise},
                                             {"nearest", Interpolation::Nearest},
                                             {"linear", Interpolation::Linear},
                                             {"bilinear", Interpolation::Linear},
                                             {"cubic", Interpolation::Cubic},
                                             {"bicubic", Interpolation::Cubic}});
}

/// Upsample, and the Resize of opset 10.
Results scale_axes(const Call& call) {
  ResizeOptions options{.scales = call.reals("scales", 1),
                        .interpolation = interpolation_of(call, Interpolation::Nearest),
                        .coordinates = CoordinateMode::Asymmetric,
                        .nearest = NearestMode::Floor};
  options.float32_sizes = true;
  if (call.has("height_scale"))
    options.scales = {1, 1, call.real("height_scale", 1), call.real("width_scale", 1)};
  const bool shrinks = std::ranges::any_of(options.scales, [](float scale) { return scale < 1; });
  if (!shrinks || options.interpolation != Interpolation::Nearest) return resize(call[0], options);

  // Along the axes that shrink, positions round up.
  ResizeOptions shrinking = options;
  shrinking.nearest = NearestMode::Ceil;
  for (float& scale : shrinking.scales) scale = std::min(scale, 1.0F);
  for (float& scale : options.scales) scale = std::max(scale, 1.0F);
  return resize(resize(call[0], shrinking), options);
}

Results resize_axes(const Call& call) {
  if (call.node().opset < 11) return scale_axes(call);
  ResizeOptions options{
      .axes = axes_or_all(call.integers("axes"), call[0].rank()),
      .sizes = call.integers("sizes", 3),
      .interpolation = interpolation_of(call, Interpolation::Nearest),
      .coordinates = call.choice<CoordinateMode>(
          "coordinate_transformation_mode", {{"half_pixel", CoordinateMode::HalfPixel},
                                             {"half_pixel_symmetric", CoordinateMode::HalfPixelSymmetric},
                                             {"pytorch_half_pixel", CoordinateMode::PytorchHalfPixel},
                                             {"tf_half_pixel_for_nn", CoordinateMode::TfHalfPixelForNn},
                                             {"align_corners", CoordinateMode::AlignCorners},
                                             {"asymmetric", CoordinateMode::Asymmetric},
                                             {"tf_crop_and_resize", CoordinateMode::TfCropAndResize}}),
      .nearest =
          call.choice<NearestMode>("nearest_mode", {{"round_prefer_floor", NearestMode::RoundPreferFloor},
                                                    {"round_prefer_ceil", NearestMode::RoundPreferCeil},
                                                    {"floor", NearestMode::Floor},
                                                    {"ceil", NearestMode::Ceil}}),
      .antialias = call.flag("antialias"),
      .exclude_outside = call.flag("exclude_outside"),
      .cubic_coefficient = call.real("cubic_coeff_a", -0.75F),
      .extrapolation_value = call.real("extrapolation_value", 0)};
  options.float32_sizes = true;
  if (options.sizes.empty()) {
    options.scales = call.reals("scales", 2);
  } else {
    options.aspect =
        call.choice<AspectPolicy>("keep_aspect_ratio_policy", {{"stretch", AspectPolicy::Stretch},
                                                               {"not_larger", AspectPolicy::NotLarger},
                                                               {"not_smaller", AspectPolicy::NotSmaller}});
  }
  if (options.coordinates == CoordinateMode::TfCropAndResize) options.roi = call.reals("roi", 1);
  return resize(call[0], options);
}

Results sample_grid(const Call& call) {
  const auto padding = call.choice<GridPadding>("padding_mode", {{"zeros", GridPadding::Zeros},
                                                                 {"border", GridPadding::Border},
                                                                 {"reflection", GridPadding::Reflection}});
  return grid_sample(call[0], call[1],
                     {.interpolation = interpolation_of(call, Interpolation::Linear),
                      .padding = padding,
                      .align_corners = call.flag("align_corners")});
}

constexpr auto resampling_table = std::to_array<Operator>({
    {"GridSample", sample_grid},
    {"Resize", resize_axes, "dsss"},
    {"Upsample", scale_axes, "ds"},
});

}  // namespace

std::span<const Operator> resampling_operators() { return resampling_table; }

}  // namespace tessera::onnx::detail
