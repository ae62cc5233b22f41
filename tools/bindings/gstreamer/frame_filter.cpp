#include "tools/bindings/gstreamer/frame_filter.hpp"

#include <algorithm>

#include <tessera/ops/draw.hpp>

#include "tools/pipeline/recipe_file.hpp"

namespace tessera::gstreamer {

using namespace pipeline;

std::vector<std::string> FrameFilter::apply(const Settings& settings) {
  if (settings == settings_) return {};
  std::vector<std::string> unused;
  std::map<std::string, std::vector<float>> uniforms;
  for (const RecipeWord& word : recipe_words(settings.uniforms, "uniforms")) {
    const Assignment uniform = parse_assignment(word.text);
    if (!uniforms.emplace(uniform.name, parse_numbers(uniform.value)).second)
      fail_usage("uniforms: {} is given twice", uniform.name);
  }
  const auto is_alike = [](const auto& a, const auto& b) {
    return a.first == b.first && a.second.size() == b.second.size();
  };
  if (!settings_ || settings.steps != settings_->steps || settings.opaque != settings_->opaque ||
      !std::ranges::equal(uniforms, uniforms_, is_alike)) {
    Recipe recipe = parse_recipe(settings.steps, "steps");
    if (recipe.repeat != 1 || recipe.check_finite)
      fail_usage("--repeat and --check-finite are not for live video");
    for (const auto& [name, numbers] : uniforms) recipe.controls.push_back(name);
    Pipeline steps(engine_, std::move(recipe));
    if (!steps.folders().empty())
      fail_usage("{} is a folder, and frames have no partners", steps.folders().front());
    unused = steps.unused_controls();
    steps_ = std::move(steps);
    plan_ = {};
  }
  uniforms_ = std::move(uniforms);
  settings_ = settings;
  return unused;
}

void FrameFilter::compile(int width, int height) {
  if (plan_ && frame_size_.width == width && frame_size_.height == height) return;
  plan_ = {};
  engine_.trim();
  std::vector<Tensor> inputs{engine_.image_input({width, height})};
  Scope controls;
  for (const auto& [name, numbers] : uniforms_) {
    inputs.push_back(numbers.size() == 1 ? engine_.scalar_input()
                                         : engine_.vector_input(static_cast<int>(numbers.size())));
    controls.emplace("@" + name, Value{inputs.back()});
  }
  const Tensor frame =
      from_image(inputs.front(), {.order = settings_->opaque ? ChannelOrder::Rgb : ChannelOrder::Rgba});
  const Graph graph = steps_->build_on({frame, true}, controls);
  if (graph.outputs.size() != 1)
    fail_usage("video takes one result, not {}; --output NAME picks one of a model's",
               list_names(graph.outputs));
  const Tensor picture = as_picture(graph.outputs.front().tensor);
  plan_ = engine_.compile(inputs, {drawing(picture, {.filter = Filter::Linear})}, graph.options);
  frame_size_ = {width, height};
  result_size_ = {picture.shape()[1], picture.shape()[0]};
  sides_ = steps_->placement(graph);
}

Size FrameFilter::result_size(int width, int height) {
  compile(width, height);
  return result_size_;
}

double FrameFilter::result_aspect(double aspect) const {
  return keeps_sides(sides_) ? pixel_aspect_after(aspect, sides_) : aspect;
}

void FrameFilter::filter(const TextureView& frame, const TextureView& target) {
  compile(frame.width, frame.height);
  std::vector<Argument> arguments{frame};
  for (const auto& [name, numbers] : uniforms_)
    arguments.push_back(numbers.size() == 1 ? Argument(numbers.front()) : Argument(numbers));
  plan_.run(arguments, {target});
}

void FrameFilter::reset() {
  if (plan_) plan_.reset();
}

}  // namespace tessera::gstreamer
