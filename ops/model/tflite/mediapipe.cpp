// MediaPipe's custom operators. A transform is a matrix of 4 by 4 that takes (x, y, 0, 1) in a crop to the
// picture that it is cut from.

#include <array>

#include <tessera/ops/creation.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/indexing.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>
#include <tessera/ops/resample.hpp>

#include "ops/model/tflite/layer.hpp"
#include "ops/model/tflite/options.hpp"
#include "ops/model/tflite/windows.hpp"

namespace tessera::models::detail::tflite {
namespace {

// ---- Windows.

/// Its SAME takes off what a convolution of the input would add.
Results upsample_with_bias(const Call& call) {
  ConvTransposeOptions options{
      .bias = call[2], .stride = spatial_option(call, "stride"), .channels_last = true};
  for (int i = 0; i < 2 && pads_to_same(call); ++i) {
    const std::int64_t overlap =
        call[1].shape()[i + 2] - 1 - (call[0].shape()[i + 1] - 1) % options.stride[i];
    const std::int64_t total = std::max<std::int64_t>(overlap, 0);
    options.padding.emplace_back(total / 2, total - total / 2);
  }
  return conv_transpose(call[0], call[1], options);
}

constexpr Operator biased_upsampling{.apply = upsample_with_bias};

Outputs upsampling_layer(Layer& layer) {
  return layer.apply(biased_upsampling, {layer.real(0), layer.weights(1, {3, 0, 1, 2}), layer.real(2)});
}

/// The second result is the row-major position in each window, as a float that is 0.1 too large.
Results maxima_and_places(const Call& call) {
  const Shape& input = call[0].shape();
  const Integers window = spatial_option(call, "window");
  const PoolOptions options = pooling_options(call);
  const auto [values, indices] = max_pool_with_indices(call[0], window, options);
  const auto in_window = [&, &positions = indices](int i) {
    const std::int64_t windows = positions.shape()[i + 1];
    const Tensor starts = arange(call.engine(), 0, windows) * options.stride[i] - options.padding[i].before;
    return mod(floor_divide(positions, elements_between(input, i + 2, 4)), input[i + 1]) -
           reshape(starts, with_trailing_axes({windows}, 3 - i));
  };
  return {values, in_window(0) * window[1] + in_window(1) + 0.1F};
}

Results spread_maxima(const Call& call) {
  const Shape& input = call[0].shape();
  const Integers window = spatial_option(call, "window");
  require(call[1].shape() == input, "the positions {} must have the shape of the input {}", call[1].shape(),
          input);
  const Tensor places =
      reshape(arange(call.engine(), 0, Shape(window).elements()), {window[0], 1, window[1], 1});
  const Tensor spread =
      where(equal(unsqueeze(cast(call[1], DType::Int32), {2, 4}), places), unsqueeze(call[0], {2, 4}), 0);
  return reshape(spread, {input[0], input[1] * window[0], input[2] * window[1], input[3]});
}

constexpr Operator unpooling{.apply = spread_maxima};

Outputs unpooling_layer(Layer& layer) {
  // TensorFlow has an operator of this name whose integers are positions in the whole picture.
  if (type_of(layer.input(1)) != ElementType::Float32) return layer.refuse("with integer positions");
  if (layer.integer("stride_w") != layer.integer("window_w") ||
      layer.integer("stride_h") != layer.integer("window_h"))
    return layer.refuse("with a stride other than its window");
  return layer.apply(unpooling, {layer.real(0), layer.real(1)});
}

// ---- Normalisation.

/// Always as in training, and with fixed settings. After the result come the running mean and variance, those
/// of this batch, and a spare tensor.
Results normalise_by_batch(const Call& call) {
  constexpr float epsilon = 1e-3F;
  constexpr float weight_of_batch = 1e-3F;
  require(call[0].rank() == 4, "the input {} must have rank 4", call[0].shape());
  const auto count = static_cast<float>(elements_between(call[0].shape(), 0, 3));
  const Tensor average = mean(call[0], {0, 1, 2});
  const Tensor centred = call[0] - average;
  const Tensor spread = mean(square(centred), {0, 1, 2});
  const auto running = [&](const Tensor& before, const Tensor& now) {
    return before + (now - before) * weight_of_batch;
  };
  return {centred * (call[1] / sqrt(spread + epsilon)) + call[2],
          running(call[3], average),
          running(call[4], spread * (count / std::max(count - 1, 1.0F))),
          average,
          spread,
          zeros(call.engine(), {1})};
}

// ---- Warps.

Tensor point(const Call& call, double x, double y) {
  return call.engine().tensor({2}, std::vector{static_cast<float>(x), static_cast<float>(y)});
}

/// The width and the height of a picture.
Tensor size_of_picture(const Call& call) {
  const Shape& shape = call[0].shape();
  require(shape.rank() == 4, "the input {} must have rank 4", shape);
  return point(call, shape[2], shape[1]);
}

/// The first input at `points`, [N, H, W, 2], which are (x, y) in pixels. Zeros lie around it.
Tensor sampled(const Call& call, const Tensor& points) {
  const Tensor grid = (2 * points + 1) / size_of_picture(call) - 1;
  return transpose(grid_sample(transpose(call[0], {0, 3, 1, 2}), grid), {0, 2, 3, 1});
}

/// `x` and `y` end with an axis of size 1, and the result with one of size 2. The shift is scaled.
Tensor transformed(const Tensor& matrix, const Tensor& x, const Tensor& y, float scale = 1) {
  const std::vector<Tensor> columns = split_evenly(transpose(slice(reshape(matrix, {4, 4}), 0, {0, 2})), 4);
  return x * columns[0] + y * columns[1] + columns[3] * scale;
}

bool is_first_version(const Call& call) { return call.integer("version", 0) == 1; }

/// As (width, height).
std::array<std::int64_t, 2> size_option(const Call& call, std::string_view first_version_name) {
  const Integers size = is_first_version(call)
                            ? call.integers(first_version_name)
                            : Integers{call.integer("output_height", 0), call.integer("output_width", 0)};
  require(size.size() == 2 && size[0] > 0 && size[1] > 0, "its options lack a height and a width");
  return {size[1], size[0]};
}

/// The second version transforms the centres of pixels, and not their indices.
Results crop_by_matrix(const Call& call) {
  static_cast<void>(call.choice<bool>("mode", {{"bilinear", true}}));
  const auto [width, height] = size_option(call, "output_size");
  const float centre = is_first_version(call) ? 0 : 0.5F;
  const Tensor x = reshape(arange(call.engine(), 0, width) + centre, {1, 1, width, 1});
  const Tensor y = reshape(arange(call.engine(), 0, height) + centre, {1, height, 1, 1});
  const Tensor points = transformed(call[1], x, y) - centre;
  const Tensor is_inside =
      logical_and(greater_equal(points, 0), less_equal(points, size_of_picture(call) - 1));
  return where(all(is_inside, {-1}, {.keep_dims = true}), sampled(call, points), 0);
}

/// A third coordinate stays as it is.
Results move_landmarks(const Call& call) {
  const std::int64_t axes = is_first_version(call) ? call.integer("dimensions", 3) : call[0].shape()[-1];
  require(axes == 2 || axes == 3, "a landmark cannot have {} coordinates", axes);
  const std::vector<Tensor> parts = split(reshape(call[0], {-1, axes}), {1, 1, axes - 2}, 1);
  const float scale = is_first_version(call) && call.has("scale") ? real_option(call, "scale") : 1;
  return reshape(concat({transformed(call[1], parts[0], parts[1], scale), parts[2]}, 1), call[0].shape());
}

/// The (x, y) of these landmarks, of which each has three coordinates.
Tensor landmarks_at(const Call& call, const Integers& indices) {
  const Tensor landmarks = reshape(call[0], {-1, 3});
  require(
      !indices.empty() && std::ranges::min(indices) >= 0 && std::ranges::max(indices) < landmarks.shape()[0],
      "its options name no landmark, or one that {} lacks", call[0].shape());
  return gather(slice(landmarks, 1, {0, 2}), call.engine().tensor({std::ssize(indices)}, indices));
}

/// The crop is the box around some landmarks, turned with the line between two. The first version has them in
/// a range of their own, and scales to the picture.
Results matrix_of_landmarks(const Call& call) {
  const bool is_first = is_first_version(call);
  const std::vector<Tensor> line =
      split_evenly(landmarks_at(call, {call.integer("right_rotation_idx", 0)}) -
                       landmarks_at(call, {call.integer("left_rotation_idx", 0)}),
                   2, 1);
  const Tensor angle = is_first ? atan(line[1] / line[0])
                                : atan2(line[1], line[0]) - real_option(call, "target_rotation_radians");
  // Its columns are the crop's axes.
  const Tensor turn = concat({concat({cos(angle), -sin(angle)}, 1), concat({sin(angle), cos(angle)}, 1)});
  const Tensor along =
      sum(unsqueeze(landmarks_at(call, call.integers(is_first ? "subset" : "subset_idxs")), {2}) * turn, {1});
  const Tensor low = min(along, {0});
  const Tensor high = max(along, {0});
  Tensor centre = sum(turn * ((low + high) * 0.5F), {1}, {.keep_dims = true});
  Tensor axes = turn * (high - low);

  const auto [width, height] = size_option(call, "output_hw");
  const Tensor span = point(call, width, height) - (is_first ? 1 : 0);
  if (is_first) {
    const auto [columns, rows] = size_option(call, "input_hw");
    const Tensor to_pixels =
        unsqueeze(point(call, columns - 1, rows - 1), {1}) / real_option(call, "landmarks_range");
    centre *= to_pixels;
    axes *= to_pixels * real_option(call, "bbox_size_multiplier");
  } else {
    axes *= point(call, real_option(call, "scale_x"), real_option(call, "scale_y"));
  }
  const Tensor corner = centre - sum(axes, {1}, {.keep_dims = true}) * 0.5F;
  const Tensor top = concat({axes / span, zeros(call.engine(), {2, 1}), corner}, 1);
  return unsqueeze(concat({top, eye(call.engine(), 2, 4, {.diagonal = 2})}), {0});
}

template <Results (*Apply)(const Call&)>
Outputs in_either_version(Layer& layer) {
  static constexpr Operator op{.apply = Apply};
  const std::int64_t version = layer.integer("version");
  if (version != 1 && version != 2) return layer.refuse(fmt::format("of version {}", version));
  return layer.apply(op, {layer.real(0), layer.real(1)});
}

constexpr auto mediapipe_table = std::to_array<Translation>({
    {"Convolution2DTransposeBias", upsampling_layer},
    {"FusedBatchNormV3", normalise_by_batch},
    {"Landmarks2TransformMatrix", in_either_version<matrix_of_landmarks>},
    {"MaxPoolingWithArgmax2D", maxima_and_places},
    {"MaxUnpooling2D", unpooling_layer},
    {"Resampler", [](const Call& c) -> Results { return sampled(c, c[1]); }},
    {"TransformLandmarks", in_either_version<move_landmarks>},
    {"TransformTensor", in_either_version<crop_by_matrix>},
    {"TransformTensorBilinear", in_either_version<crop_by_matrix>},
});

}  // namespace

std::span<const Translation> mediapipe_translations() { return mediapipe_table; }

}  // namespace tessera::models::detail::tflite
