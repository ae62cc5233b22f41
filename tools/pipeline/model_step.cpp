#include "tools/pipeline/model_step.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <tessera/ops.hpp>
#include <tessera/unstable/model.hpp>

#include "tools/pipeline/colour.hpp"
#include "tools/pipeline/model_call.hpp"
#include "tools/pipeline/model_controls.hpp"
#include "tools/pipeline/model_picture.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {
namespace {

/// With black under its transparent pixels.
Tensor without_hidden_colours(const Tensor& rgba) {
  return where(greater(slice(rgba, 2, {.start = 3}), 0), rgba, 0);
}

/// The size of a result's pixels in those of the model's input.
double step_of(const unstable::AxisReach& reach) {
  return static_cast<double>(reach.downscale) / static_cast<double>(reach.upscale);
}

class ModelStep : public Step {
 public:
  ModelStep(const Engine& engine, std::string path, ModelOptions options, bool is_live)
      : path_(std::move(path)),
        options_(std::move(options)),
        call_(engine, path_, options_),
        is_live_(is_live) {
    if (!options_.letterbox && options_.pad_to == 1) return;
    const PicturePort port = picture_port(call_.piped());
    const bool has_size = (port.height || port.width) && !options_.keep_size;
    if (options_.letterbox && !has_size)
      fail_usage("--letterbox: {} gets pictures at their own size; see --pad-to and --op letterbox", name());
    if (options_.pad_to > 1 && has_size)
      fail_usage("--pad-to: {} takes one size only; see --letterbox and --keep-size", name());
  }

  [[nodiscard]] std::string name() const override { return file_name(path_); }

  [[nodiscard]] std::vector<Value> apply(const Value& input, const Scope& scope) const override {
    std::vector<Value> values = input.picture ? apply_to_picture(input, scope) : apply_to_array(input, scope);
    const bool fills = input.alpha_axis() && (!input.picture || hidden_reach(input) != 0);
    for (Value& value : values) {
      value.has_fourth_band = input.has_fourth_band;
      value.is_filled = input.is_filled || fills;
      value.is_table = !value.picture && value.tensor.rank() == 2;
    }
    return values;
  }

  [[nodiscard]] Footprint footprint(const Value& input, const Scope& /*scope*/) const override {
    const PicturePort port = picture_port(call_.piped());
    if ((port.height || port.width) && !options_.keep_size) {
      fail_usage("--patch: {} takes one size only; if it is fully convolutional, add --keep-size", name());
    }
    if (options_.auto_range) fail_usage("--patch: --out-range auto depends on the whole picture");
    if (options_.resize_back) fail_usage("--patch cannot be used with --resize-back");

    const Shape& shape = input.tensor.shape();
    const unstable::ReceptiveField field = field_for_patches(input, shape[0], shape[1]);
    const unstable::AxisReach& rows = field.rows;
    const unstable::AxisReach& columns = field.columns;
    // The picture may happen to have the one size that the model can take, which its patches will not.
    field_for_patches(input, shape[0] + rows.alignment, shape[1] + columns.alignment);
    if (rows.upscale != columns.upscale || rows.downscale != columns.downscale ||
        columns.output_axis != rows.output_axis + 1) {
      fail_usage("--patch: {} does not treat rows and columns alike", name());
    }
    return {.radius = std::max(rows.radius, columns.radius) + hidden_reach(input).value_or(0),
            .scale = static_cast<double>(rows.upscale) / static_cast<double>(rows.downscale),
            .alignment = std::lcm(std::lcm(rows.alignment, columns.alignment), options_.pad_to)};
  }

  [[nodiscard]] Placement placement(const Value& input, const Scope& /*scope*/,
                                    const Shape& result) const override {
    return placement_of(input, result, 0);
  }

  [[nodiscard]] std::optional<View> view(const Value& input) const override {
    if (!input.picture) return {};
    const auto [fed, content] = sized_for(input, picture_port(call_.piped()), options_);
    const Shape& shape = input.tensor.shape();
    Placement placement = stretched({shape[0], shape[1]}, {content.height, content.width});
    placement.axes[0].offset = -content.y * placement.axes[0].scale;
    placement.axes[1].offset = -content.x * placement.axes[1].scale;
    return View{placement, fed.shape()[0], fed.shape()[1]};
  }

  [[nodiscard]] std::shared_ptr<Controls> controls(const Value& input) const override {
    if (!is_live_ || !input.picture) return {};
    if (!controls_)
      controls_ =
          std::make_shared<ModelControls>(input.tensor.engine(), picture_port(call_.piped()), options_);
    return controls_;
  }

  [[nodiscard]] std::vector<std::string> sources() const override {
    std::vector<std::string> words = unstable::external_files(call_.network().model());
    words.insert(words.begin(), path_);
    for (const Assignment& input : options_.inputs) words.push_back(located(input.value, input.folder));
    return words;
  }

 private:
  [[nodiscard]] std::vector<Value> apply_to_array(const Value& input, const Scope& scope) const {
    if (options_.letterbox || options_.pad_to > 1)
      fail_usage("--letterbox and --pad-to are for pictures, but {} gets an array; use --op on that", name());
    const bool gives_picture = options_.channel || options_.auto_range || !options_.out_range.empty();
    if (!call_.is_given_picture(scope) && (options_.normalises() || (options_.bgr && !gives_picture))) {
      fail_usage("--scale, --mean, --std and --bgr are for pictures, but {} gets an array; use --op on that",
                 name());
    }
    // Steps may have given a picture the model's layout.
    const std::optional<int> alpha = input.tensor.rank() >= 3 ? input.alpha_axis() : std::nullopt;
    const Tensor fed = alpha ? fill_transparent(input.tensor, {.alpha_axis = *alpha}) : input.tensor;
    std::vector<Value> values = call_(fed, input.has_values, scope);
    if (!gives_picture) return values;
    const PicturePort port = picture_port(call_.piped());
    const auto height = static_cast<int>(fed.shape()[port.row_axis()]);
    const auto width = static_cast<int>(fed.shape()[port.row_axis() + 1]);
    return pictures(std::move(values), port,
                    {fed.shape(), {.width = width, .height = height}, {height, width}});
  }

  /// Advice for a model that refused a picture at its own size, if padding would help.
  [[nodiscard]] std::string padding_advice(const Value& input, const Scope& scope) const {
    const PicturePort port = picture_port(call_.piped());
    const Shape& shape = input.tensor.shape();
    for (std::int64_t n = 2; n <= 128 && (options_.keep_size || !port.height); n *= 2) {
      // An odd multiple, since an even one says nothing of other pictures.
      const auto padded = [&](int axis) { return (shape[axis] / n / 2 * 2 + 3) * n; };
      try {
        const Tensor picture = input.tensor.engine().input({padded(0), padded(1), port.channels});
        static_cast<void>(call_(to_model(picture, port, options_), false, scope));
        if (shape[0] % n == 0 && shape[1] % n == 0) break;
        return fmt::format("; it takes sides that are multiples of {0}, so add --pad-to {0}", n);
      } catch (const Error&) {
        continue;
      }
    }
    return "";
  }

  [[nodiscard]] std::vector<Value> apply_to_picture(const Value& input, const Scope& scope) const {
    const PicturePort port = picture_port(call_.piped());
    Shape original = input.tensor.shape();
    if (input.has_fourth_band) original = {original[0], original[1]};
    const Letterbox framed = sized_for(input, port, options_);
    const Tensor& sized = framed.tensor;
    const std::vector<Tensor> live = is_live_ ? controls(input)->inputs : std::vector<Tensor>();
    const auto run = [&](const Tensor& picture) {
      const Tensor fed = to_model(with_channels(picture, port.channels), port, options_, live);
      try {
        return pictures(call_(fed, input.has_values, scope), port, {fed.shape(), framed.content, original});
      } catch (const Error& error) {
        if (error.code() != ErrorCode::InvalidArgument) throw;
        throw Error(error.code(), error.what() + padding_advice(input, scope));
      }
    };
    std::vector<Value> values = run(sized);
    if (const std::optional<std::int64_t> reach = hidden_reach(input); reach != 0) {
      // Colours that are spread under transparent pixels suit a result that hides them again.
      const bool has_alpha = std::ranges::any_of(values, [&](const Value& value) {
        return value.alpha_axis() || takes_unseen_channels(value, port.channels);
      });
      values = run(has_alpha ? fill_transparent(sized, {.reach = reach}) : without_hidden_colours(sized));
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Shape shape = values[i].tensor.shape();
      values[i].tensor = with_unseen_channels(values[i], input, port.channels,
                                              [&] { return placement_of(input, shape, i); });
    }
    return values;
  }

  /// Of one of the chosen outputs, for a picture like `input` but of this size.
  [[nodiscard]] unstable::ReceptiveField field_for(const Value& input, std::int64_t height,
                                                   std::int64_t width, std::size_t output = 0) const {
    const PicturePort port = picture_port(call_.piped());
    const Tensor picture =
        sized_for({input.tensor.engine().input({height, width, port.channels})}, port, options_).tensor;
    return unstable::receptive_field(call_.network(), to_model(picture, port, options_).shape(),
                                     port.row_axis(), port.row_axis() + 1,
                                     static_cast<int>(call_.chosen()[output]));
  }

  /// The same, but refuses a model that cannot run on a patch of this size.
  unstable::ReceptiveField field_for_patches(const Value& input, std::int64_t height,
                                             std::int64_t width) const {
    unstable::ReceptiveField field;
    try {
      field = field_for(input, height, width);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::InvalidArgument) throw;
      field.obstacle = fmt::format("it has a fixed size, and does not take {}x{} pixels ({})", width, height,
                                   error.what());
    }
    if (!field.obstacle.empty()) fail_usage("--patch: {} cannot run in patches: {}", name(), field.obstacle);
    return field;
  }

  /// How far from a pixel that shows a hidden colour could still reach a result that shows, if that is
  /// bounded.
  [[nodiscard]] std::optional<std::int64_t> hidden_reach(const Value& input) const {
    if (!input.alpha_axis()) return 0;
    const Shape& shape = input.tensor.shape();
    if (sized_for(input, picture_port(call_.piped()), options_).tensor.shape() != shape) return {};
    std::int64_t reach = 0;
    for (std::size_t i = 0; i < call_.chosen().size(); ++i) {
      const auto [obstacle, rows, columns] = field_for(input, shape[0], shape[1], i);
      if (!obstacle.empty()) return {};
      for (const unstable::AxisReach& side : {rows, columns}) {
        // A result that shows may lie beside the pixel that does, or cover a block. Resizing back reads
        // further.
        const bool scales = side.alignment != 1 || side.upscale != 1;
        reach = std::max(reach, side.radius + (scales ? side.alignment * (options_.resize_back ? 2 : 1) : 0));
      }
    }
    return reach;
  }

  /// Of one of the chosen outputs.
  [[nodiscard]] Placement placement_of(const Value& input, const Shape& result, std::size_t output) const {
    const Shape& shape = input.tensor.shape();
    if (!input.picture || result.rank() < 2 || result.rank() > 4)
      return shape.rank() == result.rank() ? inexact(stretched(shape, result)) : guessed(shape, result);
    const Rect content = sized_for(input, picture_port(call_.piped()), options_).content;
    const Shape fed{content.height, content.width};
    const auto [obstacle, rows, columns] = field_for(input, shape[0], shape[1], output);
    const bool is_followed = rows.output_axis != columns.output_axis && !options_.resize_back;
    const bool turns = rows.output_axis > columns.output_axis;
    const int first = result.rank() == 4 ? row_axis_of(result).value_or(2) : 0;

    Placement placement{std::vector<Placement::Axis>(result.rank())};
    for (const int side : {0, 1}) {
      const int to = first + (turns ? 1 - side : side);
      const auto length = static_cast<double>(shape[side]);
      const auto made = static_cast<double>(result[to]);
      const double scale = is_followed
                               ? length / static_cast<double>(fed[side]) * step_of(side == 0 ? rows : columns)
                               : length / made;
      // A border that is lost or gained is taken to be the same at both ends.
      placement.axes[to] = {.from = side,
                            .scale = scale,
                            .offset = obstacle.empty() ? 0 : (length - made * scale) / 2,
                            .exact = obstacle.empty() && columns.output_axis == rows.output_axis + 1,
                            .resampled = scale != 1};
    }
    return placement;
  }

  /// The chosen outputs, with those that are like images turned into pictures.
  [[nodiscard]] std::vector<Value> pictures(std::vector<Value> values, const PicturePort& port,
                                            const Feed& fed) const {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const auto& quantization = call_.network().model().outputs()[call_.chosen()[i]].quantization)
        values[i].tensor =
            (cast(values[i].tensor, DType::Float32) - quantization->zero_point) * quantization->scale;
    }
    bool any_changed = false;
    for (Value& value : values) {
      if (value.count) continue;
      const Value converted = from_model(value.tensor, port, fed, options_);
      any_changed = any_changed || converted.picture || converted.tensor.shape() != value.tensor.shape();
      value.upscaled = !options_.channel && value.tensor.shape().elements() > fed.shape.elements();
      value.tensor = converted.tensor;
      value.picture = converted.picture;
    }
    if (!any_changed &&
        (options_.channel || options_.auto_range || !options_.out_range.empty() || options_.resize_back)) {
      fail_usage(
          "--channel, --out-range and --resize-back need an output that is like an image, and {} gives {}",
          name(), to_string(values.front().tensor.shape()));
    }
    return values;
  }

  std::string path_;
  ModelOptions options_;
  ModelCall call_;
  bool is_live_;
  mutable std::shared_ptr<Controls> controls_;  ///< Made for the first picture, as no other input has any.
};

}  // namespace

std::unique_ptr<Step> make_model_step(const Engine& engine, const std::string& path,
                                      const ModelOptions& options, bool is_live) {
  return std::make_unique<ModelStep>(engine, path, options, is_live);
}

int print_model_info(const std::string& path) {
  const unstable::ModelSummary model = unstable::summarise_model(path);
  const auto print = [](std::string_view label, const std::string& text) {
    fmt::print("{:<12} {}\n", label, text);
  };
  print("model", path);
  if (!model.producer.empty()) print("producer", model.producer);
  print("format", model.format);
  print("size", fmt::format("{} nodes, {} weights", model.nodes, model.weights));
  for (const models::Port& port : model.inputs)
    print("input", to_string(port) + (port.decides_shapes ? ", decides shapes" : ""));
  for (const models::Port& port : model.outputs) print("output", to_string(port));
  print("operators", join(model.operators, ", "));
  if (model.unsupported.empty()) return exit_done;
  print("unsupported", join(model.unsupported, ", "));
  return exit_failed;
}

}  // namespace tessera::pipeline
