// Cases that run ONNX models.

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>
#include <map>
#include <ranges>

#include <tessera/model.hpp>
#include <tessera/ops.hpp>

#include "host.hpp"

namespace tessera::bench {

namespace {

using Size = std::int64_t;
using Shapes = std::map<std::string, Shape>;

[[noreturn]] void refuse(const std::string& message) {
  throw Error(ErrorCode::InvalidArgument, "bench: " + message);
}

/// From "NAME=1x3x224x224".
Shapes parse_shapes(const std::vector<std::string>& arguments) {
  Shapes shapes;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.rfind('=');
    Shape shape;
    bool valid = equals != std::string::npos;
    for (const auto part : std::views::split(std::string_view(argument).substr(equals + 1), 'x')) {
      Size size = 0;
      const auto [end, error] = std::from_chars(part.begin(), part.end(), size);
      valid = valid && error == std::errc() && end == part.end() && size > 0;
      shape.push_back(size);
    }
    if (!valid || shape.rank() == 0) refuse("--input '" + argument + "' is not like NAME=1x3x224x224");
    shapes[argument.substr(0, equals)] = shape;
  }
  return shapes;
}

/// The shapes of a model's inputs: as given, or else as it declares them.
std::vector<Shape> input_shapes_of(const models::Model& model, const Shapes& given) {
  for (const auto& [name, shape] : given) {
    if (std::ranges::count(model.inputs(), name, &models::Port::name) == 0) {
      refuse("the model has no input '" + name + "'; `tessera info MODEL` lists its inputs");
    }
  }
  std::vector<Shape> shapes;
  for (const models::Port& port : model.inputs()) {
    if (port.dtype != DType::Float32) refuse("only float32 inputs can be made up, not " + to_string(port));
    if (given.contains(port.name)) {
      shapes.push_back(given.at(port.name));
      continue;
    }
    const auto is_fixed = [](const models::Dimension& axis) { return axis.size.has_value(); };
    if (!port.shape || !std::ranges::all_of(*port.shape, is_fixed))
      refuse("give --input for " + to_string(port));
    shapes.emplace_back();
    for (const models::Dimension& axis : *port.shape) shapes.back().push_back(*axis.size);
  }
  return shapes;
}

/// Made-up weights and inputs have no reference here; `tessera check` compares a model with stored outputs.
void check_finite(Result& result, const Array& output) {
  const auto is_finite = [](double value) { return std::isfinite(value); };
  if (!std::ranges::all_of(output.values<double>(), is_finite))
    result.error = "wrong result: an output is not finite";
}

Result run_model(const Engine& engine, const models::Model& model, const std::vector<Shape>& shapes,
                 bool resident) {
  Random random;
  std::vector<Data> data;
  data.reserve(shapes.size());
  // In the range of a picture. Other inputs can grow past what a half holds.
  for (const Shape& shape : shapes) data.push_back(Data::random(shape, random, 0, 1));

  std::optional<models::Network> network;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<Array> downloaded;
  const auto make_inputs = [&] {
    inputs.clear();
    for (const Data& values : data) inputs.push_back(engine.tensor(values.shape, values.values));
  };
  const auto download = [&] {
    downloaded.clear();
    for (const Tensor& output : outputs) downloaded.push_back(output.read_array());
  };
  const auto prepare = [&] {
    network.emplace(engine, model);
    if (!resident) return;
    make_inputs();
    engine.eval(inputs);
  };
  const auto submit = [&] {
    outputs.clear();
    if (!resident) make_inputs();
    outputs = network->run(inputs);
    if (!resident) download();
  };
  Result result = measure(engine, {prepare, submit, resident});
  download();
  for (const Array& output : downloaded) check_finite(result, output);
  return result;
}

// ---- A video call's background blur.

constexpr int frame_width = 1920;
constexpr int frame_height = 1080;
constexpr int mask_side = 320;
/// The background is blurred at a quarter of the size, so by 16 pixels of the frame.
constexpr int shrink = 4;
constexpr int blur_sigma = 4;

/// How much of each pixel is the person, as [320, 320, 1].
Tensor person_mask(const models::Network& sinet, const Tensor& frame) {
  const PixelScale pixels =
      normalised({126.91F / 255, 111.25F / 255, 102.89F / 255}, {66.36F, 62.82F, 62.93F});
  const Tensor input =
      from_image(frame, {.layout = ImageLayout::Nchw, .order = ChannelOrder::Bgr, .pixels = pixels});
  const Tensor classes = sinet(resize(input, {.axes = {2, 3}, .sizes = {mask_side, mask_side}}));
  return reshape(slice(classes, 1, {1, 2}), {mask_side, mask_side, 1});
}

Tensor blur_background(const Tensor& frame, const Tensor& mask) {
  const auto scaled = [](const Tensor& x, int divisor) {
    return resize(x, {.axes = {0, 1}, .sizes = {frame_height / divisor, frame_width / divisor}});
  };
  const Tensor sharp = from_image(frame, {.order = ChannelOrder::Rgb});
  const Tensor blurred = scaled(gaussian_blur(scaled(sharp, shrink), blur_sigma), 1);
  return blurred + (sharp - blurred) * scaled(mask, 1);
}

Plan compile_blur(const Engine& engine, const models::Network& sinet, const PlanOptions& options = {}) {
  const Tensor frame = engine.image_input({.width = frame_width, .height = frame_height});
  return engine.compile({frame}, {drawing(blur_background(frame, person_mask(sinet, frame)))}, options);
}

/// The element (y, x) of a picture of `from` rows and columns, scaled to `to` with half-pixel centres.
template <class Picture>
double bilinear(const Picture& picture, const Shape& from, const Shape& to, Size y, Size x) {
  const auto along = [&](int axis, Size at, const auto& read) {
    const double point = std::max((at + 0.5) * from[axis] / to[axis] - 0.5, 0.0);
    const auto before = static_cast<Size>(point);
    return std::lerp(read(before), read(std::min(before + 1, from[axis] - 1)), point - before);
  };
  return along(0, y,
               [&](Size row) { return along(1, x, [&](Size column) { return picture(row, column); }); });
}

double expected_pixel(const Data& frame, const Data& mask, const Point& at) {
  if (at[2] == 3) return 255;
  const Shape small{frame_height / shrink, frame_width / shrink};
  const auto sharp = [&](Size y, Size x) { return frame[{y, x, at[2]}]; };
  const auto blurred = [&](Size y, Size x) {
    double sum = 0;
    double total = 0;
    for (int dy = -3 * blur_sigma; dy <= 3 * blur_sigma; ++dy) {
      for (int dx = -3 * blur_sigma; dx <= 3 * blur_sigma; ++dx) {
        const double weight = std::exp(-(dy * dy + dx * dx) / (2.0 * blur_sigma * blur_sigma));
        sum += weight * bilinear(sharp, frame.shape, small, std::clamp<Size>(y + dy, 0, small[0] - 1),
                                 std::clamp<Size>(x + dx, 0, small[1] - 1));
        total += weight;
      }
    }
    return sum / total;
  };
  const double person =
      bilinear([&](Size y, Size x) { return mask[{y, x}]; }, mask.shape, frame.shape, at[0], at[1]);
  return std::lerp(bilinear(blurred, small, frame.shape, at[0], at[1]), frame[at], person);
}

}  // namespace

std::vector<Case> model_cases(const std::string& path, const std::vector<std::string>& input_shapes) {
  const auto start = std::chrono::steady_clock::now();
  const models::Model model = models::Model::load(path);
  const std::chrono::duration<double, std::milli> loading = std::chrono::steady_clock::now() - start;
  const std::vector<Shape> shapes = input_shapes_of(model, parse_shapes(input_shapes));
  const auto run = [=](bool resident) {
    return [=](const Engine& engine) {
      Result result = run_model(engine, model, shapes, resident);
      result.first_ms += loading.count();
      return std::vector{result};
    };
  };
  const auto deferred = [=](const Engine& engine) {
    std::vector<Tensor> inputs;
    inputs.reserve(shapes.size());
    for (const Shape& shape : shapes) inputs.push_back(engine.input(shape));
    const std::vector<Tensor> outputs = models::Network(engine, model).apply(inputs);
    return engine.compile(inputs, {outputs.begin(), outputs.end()}, {.deferred = true});
  };
  return {{"model_host_to_host", run(false)},
          {.name = "model_resident", .run = run(true), .deferred = deferred}};
}

Case background_blur_case(const std::string& portrait_model_path) {
  const models::Model model = models::Model::load(portrait_model_path);
  const auto run = [model](const Engine& headless) {
    const Host host(headless);
    const Engine& engine = host.engine();
    const models::Network sinet(engine, model);
    Random random;
    const Data pixels = random_pixels(frame_width, frame_height, random);
    const TextureView source = host.texture(pixels);
    const TextureView target = host.texture(pixels);

    Plan plan;
    const auto prepare = [&] { plan = compile_blur(engine, sinet); };
    Result result = measure(engine, {prepare, [&] { plan.run({source}, {target}); }});

    // The reference covers all but the model, whose mask it takes from a run of its own.
    const Data mask{{mask_side, mask_side}, person_mask(sinet, engine.snapshot(source)).read<float>()};
    const double rounding = 0.5 / 255;
    check(
        result, host.read(target), [&](const Point& at) { return expected_pixel(pixels, mask, at); },
        tolerance_of(engine) + rounding);
    return std::vector{result};
  };
  const auto deferred = [model](const Engine& engine) {
    return compile_blur(engine, models::Network(engine, model), {.deferred = true});
  };
  return {.name = "background_blur", .run = run, .deferred = deferred};
}

}  // namespace tessera::bench
