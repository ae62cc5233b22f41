// Operators that interpolate, or cut out regions.

#include <algorithm>
#include <array>

#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/resample.hpp>

#include "ops/model/operator.hpp"
#include "ops/model/operators/shared.hpp"

namespace tessera::models::detail {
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

Results grid_of_matrices(const Call& call) {
  const Shape size(call.setting(1).values<std::int64_t>());
  require(size.rank() > 2 && call[0].rank() == 3 && size[0] == call[0].shape()[0],
          "the size {} must be the batch of the matrices {}, the channels and the spatial axes", size,
          call[0].shape());
  return affine_grid(call[0], Shape(std::span(size.begin() + 2, size.end())),
                     {.align_corners = call.flag("align_corners")});
}

Results align_regions(const Call& call) {
  // Opset 10 has no such attribute, and does not shift by half a pixel.
  const bool aligned =
      call.choice<bool>("coordinate_transformation_mode",
                        {{"", call.node().opset >= 16}, {"half_pixel", true}, {"output_half_pixel", false}});
  return roi_align(call[0], call[1],
                   {.height = call.integer("output_height", 1),
                    .width = call.integer("output_width", 1),
                    .pictures = call[2],
                    .scale = call.real("spatial_scale", 1),
                    .samples = call.integer("sampling_ratio", 0),
                    .aligned = aligned,
                    .pooling = call.choice<RoiPooling>(
                        "mode", {{"avg", RoiPooling::Average}, {"max", RoiPooling::MaxTerm}})});
}

Results pool_regions(const Call& call) {
  const Integers bins = call.integers("pooled_shape");
  require(bins.size() == 2, "pooled_shape has {} entries, but must be a height and a width", bins.size());
  require(call[1].rank() == 2 && call[1].shape()[1] == 5, "the regions are {}, but must be [R, 5]",
          call[1].shape());
  const std::vector<Tensor> picture_and_box = split(call[1], {1, 4}, 1);
  return roi_pool(call[0], picture_and_box[1],
                  {.height = bins[0],
                   .width = bins[1],
                   .pictures = cast(squeeze(picture_and_box[0], {1}), DType::Int32),
                   .scale = call.real("spatial_scale", 1)});
}

constexpr auto resampling_table = std::to_array<Operator>({
    {"AffineGrid", grid_of_matrices, "ds"},
    {"GridSample", sample_grid},
    {"MaxRoiPool", pool_regions},
    {"Resize", resize_axes, "dsss"},
    {"RoiAlign", align_regions},
    {"Upsample", scale_axes, "ds"},
});

}  // namespace

Results sample_grid(const Call& call) {
  const auto padding = call.choice<GridPadding>("padding_mode", {{"zeros", GridPadding::Zeros},
                                                                 {"border", GridPadding::Border},
                                                                 {"reflection", GridPadding::Reflection}});
  return grid_sample(call[0], call[1],
                     {.interpolation = interpolation_of(call, Interpolation::Linear),
                      .padding = padding,
                      .align_corners = call.flag("align_corners")});
}

std::span<const Operator> resampling_operators() { return resampling_table; }

}  // namespace tessera::models::detail
