#include "tools/pipeline/model_step.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <tessera/ops.hpp>
#include <tessera/unstable/model.hpp>

#include "tools/pipeline/colour.hpp"
#include "tools/pipeline/input.hpp"
#include "tools/pipeline/model_picture.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {
namespace {

std::size_t find_port(const std::vector<models::Port>& ports, std::string_view flag,
                      const std::string& name) {
  std::vector<std::string> names;
  for (const models::Port& port : ports) {
    if (port.name == name) return names.size();
    names.push_back(port.name);
  }
  fail_usage("{} {}: the model has only {}", flag, name, join(names, ", "));
}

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
  ModelStep(const Engine& engine, std::string path, ModelOptions options)
      : path_(std::move(path)),
        options_(std::move(options)),
        network_(engine, models::Model::load(path_),
                 {.any_size = options_.keep_size,
                  .precision = options_.precision,
                  .arithmetic = options_.precision}),
        given_(inputs().size()) {
    for (const auto& [input, file] : options_.inputs) {
      const std::size_t index = find_port(inputs(), "--input", input);
      if (given_[index]) fail_usage("--input {} is given twice", input);
      given_[index] = load(engine, file, inputs()[index]);
    }
    std::vector<std::string> open;
    for (std::size_t i = 0; i < given_.size(); ++i) {
      if (given_[i]) continue;
      if (open.empty()) piped_ = i;
      open.push_back(inputs()[i].name);
    }
    if (open.empty()) fail_usage("{} has no input left for INPUT", name());
    if (open.size() > 1) {
      fail_usage("{} takes {}; give each but one a file with --input NAME=FILE", name(), join(open, ", "));
    }

    for (const std::string& output : options_.outputs)
      chosen_.push_back(find_port(outputs(), "--output", output));
    if (chosen_.empty()) {
      chosen_.resize(outputs().size());
      std::iota(chosen_.begin(), chosen_.end(), 0);
    }
  }

  [[nodiscard]] std::string name() const override { return file_name(path_); }

  [[nodiscard]] std::vector<Value> apply(const Value& input) const override {
    std::vector<Value> values = input.picture ? apply_to_picture(input) : apply_to_array(input);
    const bool fills = input.alpha_axis() && (!input.picture || hidden_reach(input) != 0);
    for (Value& value : values) {
      value.has_fourth_band = input.has_fourth_band;
      value.is_filled = input.is_filled || fills;
      value.is_table = !value.picture && value.tensor.rank() == 2;
    }
    return values;
  }

  [[nodiscard]] Footprint footprint(const Value& input) const override {
    const PicturePort port = picture_port(inputs()[piped_]);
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
            .alignment = std::lcm(rows.alignment, columns.alignment)};
  }

  [[nodiscard]] Placement placement(const Value& input, const Shape& result) const override {
    return placement_of(input, result, 0);
  }

  [[nodiscard]] std::vector<std::string> files() const override {
    std::vector<std::string> paths = unstable::external_files(network_.model());
    paths.insert(paths.begin(), path_);
    for (const Assignment& input : options_.inputs) paths.push_back(input.value);
    return paths;
  }

 private:
  [[nodiscard]] const std::vector<models::Port>& inputs() const { return network_.model().inputs(); }
  [[nodiscard]] const std::vector<models::Port>& outputs() const { return network_.model().outputs(); }

  [[nodiscard]] std::vector<Value> apply_to_array(const Value& input) const {
    const bool gives_picture = options_.channel || options_.auto_range || !options_.out_range.empty();
    if (!is_given_picture_ && (options_.normalises() || (options_.bgr && !gives_picture))) {
      fail_usage("--scale, --mean, --std and --bgr are for pictures, but {} gets an array; use --op on that",
                 name());
    }
    // Steps may have given a picture the model's layout.
    const std::optional<int> alpha = input.tensor.rank() >= 3 ? input.alpha_axis() : std::nullopt;
    const Tensor fed = alpha ? fill_transparent(input.tensor, {.alpha_axis = *alpha}) : input.tensor;
    if (!gives_picture) return results(fed, input.has_values);
    return pictures(fed, input.has_values, picture_port(inputs()[piped_]), {});
  }

  [[nodiscard]] std::vector<Value> apply_to_picture(const Value& input) const {
    const PicturePort port = picture_port(inputs()[piped_]);
    Shape original = input.tensor.shape();
    if (input.has_fourth_band) original = {original[0], original[1]};
    const auto run = [&](const Tensor& picture) {
      return pictures(to_model(with_channels(picture, port.channels), port, options_), input.has_values, port,
                      original);
    };
    const Tensor sized = sized_for(input, port, options_);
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
    const PicturePort port = picture_port(inputs()[piped_]);
    const Tensor picture =
        sized_for({input.tensor.engine().input({height, width, port.channels})}, port, options_);
    return unstable::receptive_field(network_, to_model(picture, port, options_).shape(), port.row_axis(),
                                     port.row_axis() + 1, static_cast<int>(chosen_[output]));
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
    if (sized_for(input, picture_port(inputs()[piped_]), options_).shape() != shape) return {};
    std::int64_t reach = 0;
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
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
    const Shape fed = sized_for(input, picture_port(inputs()[piped_]), options_).shape();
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

  [[nodiscard]] Tensor load(const Engine& engine, const std::string& file, const models::Port& input) {
    Input loaded = load_input(file);
    const Value value = to_value(engine.tensor(std::exchange(loaded.values, {})), loaded);
    if (!value.picture) return value.tensor;
    is_given_picture_ = true;
    const PicturePort port = picture_port(input);
    const Tensor sized = sized_for(value, port, options_);
    return to_model(with_channels(value.alpha_axis() ? fill_transparent(sized) : sized, port.channels), port,
                    options_);
  }

  /// The chosen outputs, as the model gives them.
  [[nodiscard]] std::vector<Value> results(const Tensor& fed, bool has_values) const {
    std::vector<Tensor> arguments = given_;
    arguments[piped_] = fed;
    std::vector<models::CountedOutput> all;
    try {
      if (!has_values) all = network_.apply_counted(arguments);
      for (const Tensor& output : has_values ? network_.run(arguments) : std::vector<Tensor>())
        all.push_back({output});
    } catch (const Error& error) {
      throw Error(error.code(), name() + ": " + error.what());
    }
    std::vector<Value> values;
    values.reserve(chosen_.size());
    for (const std::size_t i : chosen_)
      values.push_back({.tensor = all[i].values,
                        .name = outputs()[i].name,
                        .count = all[i].count,
                        .counted_axis = all[i].axis});
    return values;
  }

  /// The same, with those that are like images turned into pictures. An array has no `original` picture.
  [[nodiscard]] std::vector<Value> pictures(const Tensor& fed, bool has_values, const PicturePort& port,
                                            std::optional<Shape> original) const {
    std::vector<Value> values = results(fed, has_values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (const auto& quantization = outputs()[chosen_[i]].quantization)
        values[i].tensor =
            (cast(values[i].tensor, DType::Float32) - quantization->zero_point) * quantization->scale;
    }
    if (!original) original = {fed.shape()[port.row_axis()], fed.shape()[port.row_axis() + 1]};
    bool any_changed = false;
    for (Value& value : values) {
      if (value.count) continue;
      const Value converted = from_model(value.tensor, port, fed.shape(), *original, options_);
      any_changed = any_changed || converted.picture || converted.tensor.shape() != value.tensor.shape();
      const bool upscaled = !options_.channel && value.tensor.shape().elements() > fed.shape().elements();
      value = {converted.tensor, converted.picture, value.name, upscaled};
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
  models::Network network_;
  std::vector<Tensor> given_;  ///< For each input, its file's values.
  std::size_t piped_ = 0;      ///< The input that has no file.
  bool is_given_picture_ = false;
  std::vector<std::size_t> chosen_;
};

}  // namespace

std::unique_ptr<Step> make_model_step(const Engine& engine, const std::string& path,
                                      const ModelOptions& options) {
  return std::make_unique<ModelStep>(engine, path, options);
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
