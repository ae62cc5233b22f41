#include "tools/pipeline/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tools/pipeline/kernel_step.hpp"
#include "tools/pipeline/op_step.hpp"
#include "tools/pipeline/operand.hpp"

namespace tessera::pipeline {
namespace {

using Kind = StepRequest::Kind;

const Value& only_result(const std::vector<Value>& results, const std::string& step,
                         std::string_view consumer) {
  if (results.size() != 1) {
    fail_usage(
        "{} gives {} results ({}), but {} takes one; --output NAME picks one of a model's, and --as A,B "
        "names "
        "each",
        step, results.size(), list_names(results), consumer);
  }
  if (results.front().count)
    fail_usage("the length of what {} gives depends on the data, so {} cannot take it", step, consumer);
  return results.front();
}

/// The least multiple of `alignment` that `scale` turns into a multiple of `next_alignment`.
std::int64_t align_through(std::int64_t alignment, double scale, std::int64_t next_alignment) {
  const std::int64_t scaled = std::llround(static_cast<double>(alignment) * scale);
  return alignment * (next_alignment / std::gcd(scaled, next_alignment));
}

/// The names of an `--as` or a `--from`, as operands spell them. The flags take them with or without the "@".
std::vector<std::string> references_in(const StepRequest& request) {
  std::vector<std::string> words = split(request.argument, ',');
  for (std::string& word : words) word.insert(0, word.starts_with('@') ? "" : "@");
  if (words.empty() || !std::ranges::all_of(words, is_reference) ||
      (request.kind == Kind::From && words.size() > 1)) {
    fail_usage("{} '{}': a name has only letters, digits, _ and -",
               request.kind == Kind::As ? "--as" : "--from", request.argument);
  }
  return words;
}

}  // namespace

std::string list_names(const std::vector<Value>& values) {
  std::string text;
  for (const Value& value : values) text += (text.empty() ? "" : ", ") + value.name;
  return text;
}

Plan Graph::compile() const {
  std::vector<PlanOutput> results;
  results.reserve(outputs.size());
  for (const Value& output : outputs) results.emplace_back(output.tensor);
  std::vector<Tensor> inputs = placeholders;
  for (const auto& [step, own] : controls) std::ranges::copy(own->inputs, std::back_inserter(inputs));
  return source.tensor.engine().compile(inputs, results, options);
}

std::vector<Argument> Graph::arguments(const std::vector<Tensor>& data) const {
  std::vector<Argument> all(data.begin(), data.begin() + std::ssize(placeholders));
  for (const auto& [step, own] : controls) {
    for (auto& [name, numbers] : own->arguments()) all.emplace_back(std::move(numbers));
  }
  return all;
}

Pipeline::Pipeline(Engine engine, Recipe recipe) : engine_(std::move(engine)), recipe_(std::move(recipe)) {
  if (!recipe_.model_flags_used.empty() &&
      std::ranges::count(recipe_.steps, Kind::Model, &StepRequest::kind) == 0)
    fail_usage("{} is for a --model, and there is none", *recipe_.model_flags_used.begin());
  KernelSettings shared = settings_of(recipe_.settings);
  std::vector<std::string> named{"@input"};
  unused_controls_ = recipe_.controls;
  for (const std::string& control : recipe_.controls) {
    if (!is_name(control) || control == "input") fail_usage("'{}' cannot be the name of a uniform", control);
    named.push_back("@" + control);
    shared[control] = {.value = named.back(), .used = true};
    for (StepRequest& request : recipe_.steps)
      std::erase_if(request.settings, [&](const Assignment& setting) { return setting.name == control; });
  }
  const auto require_named = [&](const std::string& word) {
    if (std::ranges::count(named, word) == 0)
      fail_usage("no --as has named {} yet; there is only {}", word, join(named, ", "));
  };
  for (const StepRequest& request : recipe_.steps) {
    std::unique_ptr<Step>& step = steps_.emplace_back();
    if (request.kind == Kind::From) {
      require_named(references_in(request).front());
    } else if (request.kind == Kind::As) {
      for (const std::string& word : references_in(request)) {
        if (std::ranges::count(named, word) > 0)
          fail_usage("--as: {} already names a result", word.substr(1));
        named.push_back(word);
      }
    } else {
      step = request.kind == Kind::Op ? make_op_step(engine_, request.argument, request.folder)
             : request.kind == Kind::Kernel
                 ? make_kernel_step(engine_, request.argument, settings_of(request.settings), shared,
                                    recipe_.is_live)
                 : make_model_step(engine_, request.argument, request.model, recipe_.is_live);
      for (const std::string& word : step->sources()) {
        if (is_reference(word)) {
          require_named(word);
          std::erase(unused_controls_, word.substr(1));
        } else if (!is_folder(word)) {
          files_.push_back(word);
        } else if (std::ranges::count(folders_, word) == 0) {
          folders_.push_back(word);
        }
      }
    }
  }
  refuse_unused(shared, "no kernel has a");
}

std::vector<std::string> Pipeline::partners_of(std::string_view relative) const {
  std::vector<std::string> paths;
  paths.reserve(folders_.size());
  for (const std::string& folder : folders_) paths.push_back(partner_in(folder, relative));
  return paths;
}

Input Pipeline::load(const std::string& path, const io::DecodeOptions& options) const {
  Input input = load_input(path, options);
  for (const std::string& partner : partners_of(file_name(path)))
    input.partners.push_back(load_input(partner));
  return input;
}

template <class Trail, class Extend>
Pipeline::Reached<Trail> Pipeline::walk(const Value& source, Scope scope, std::size_t count, Trail start,
                                        Extend extend) const {
  Reached<Trail> now{{source}, start};
  std::map<std::string, Trail> trails{{"@input", start}};
  scope.emplace("@input", source);
  for (std::size_t i = 0; i < count; ++i) {
    const StepRequest& request = recipe_.steps[i];
    if (const Step* step = steps_[i].get()) {
      const Value& input = only_result(now.values, now.step, step->name());
      std::vector<Value> results = extend(*step, input, scope, now.trail, trails);
      now.values = std::move(results);
      now.step = step->name();
    } else if (const std::vector<std::string> words = references_in(request); request.kind == Kind::From) {
      now = {{scope.at(words.front())}, trails.at(words.front()), words.front()};
    } else {
      if (words.size() != now.values.size()) {
        fail_usage("--as {} needs one name for each result, and there are {} ({})", request.argument,
                   now.values.size(), list_names(now.values));
      }
      for (std::size_t k = 0; k < words.size(); ++k) {
        scope.emplace(words[k], now.values[k]);
        trails.emplace(words[k], now.trail);
      }
    }
  }
  return now;
}

Scope Pipeline::partners_in(const std::vector<Tensor>& data, const Input& input) const {
  Scope partners;
  for (std::size_t i = 0; i < folders_.size(); ++i) {
    const Value partner = to_value(data.at(i + 1), input.partners.at(i));
    partner.tensor.named(folders_[i]);
    partners.emplace(folders_[i], partner);
  }
  return partners;
}

void Pipeline::apply(Graph& graph) const {
  std::vector<std::string> names;
  const auto extend = [&](const Step& step, const Value& input, const Scope& scope, bool, const auto&) {
    std::vector<Value> results = step.apply(input, scope);
    const auto next = std::ranges::find(steps_, &step, &std::unique_ptr<Step>::get) - steps_.begin() + 1;
    if (auto controls = step.controls(input)) graph.controls[next - 1] = std::move(controls);
    // The viewer then knows a result by the name that it is given next.
    if (next < std::ssize(steps_) && recipe_.steps[next].kind == Kind::As && results.size() == 1)
      results.front().tensor.named(references_in(recipe_.steps[next]).front().substr(1));
    names.push_back(step.name());
    const auto uses = std::ranges::count(names, step.name());
    for (Value& result : results) {
      if (result.name.empty())
        result.name = uses == 1 ? step.name() : fmt::format("{}#{}", step.name(), uses);
      result.tensor.named(result.name);
      result.has_values = input.has_values;
      std::ranges::copy(result.updates, std::back_inserter(graph.options.updates));
    }
    return results;
  };
  graph.outputs = walk(graph.source, graph.partners, steps_.size(), true, extend).values;
}

Graph Pipeline::build(const std::vector<Tensor>& data, const Input& input, const Decoder& decode) const {
  // Within a fused pass, a later op can hide a NaN or take the blame for it.
  Graph graph{.options = {.check_finite = recipe_.check_finite, .fuse = !recipe_.check_finite},
              .steps = recipe_.repeat};
  const bool repeats = recipe_.repeat != 1;
  for (std::size_t i = 0; !repeats && i < data.size(); ++i) {
    graph.placeholders.push_back(
        engine_.input(data[i].shape(), data[i].dtype(), i == 0 ? "input" : fmt::format("partner {}", i)));
  }
  const std::vector<Tensor>& given = repeats ? data : graph.placeholders;
  graph.source = decode(given.front(), input);
  graph.partners = partners_in(given, input);
  // Otherwise the first step would lend its name to this work too.
  Tensor& source = graph.source.tensor;
  source.named("from_image");
  if (repeats) source = engine_.state(source, "input");
  apply(graph);
  if (!repeats) return graph;

  const Tensor& next = only_result(graph.outputs, "the last step", "--repeat").tensor;
  if (next.shape() != source.shape() || next.dtype() != source.dtype()) {
    throw Error(ErrorCode::InvalidArgument,
                fmt::format("--repeat feeds the result back, but the steps turn {} {} into {} {}",
                            to_string(source.dtype()), to_string(source.shape()), to_string(next.dtype()),
                            to_string(next.shape())));
  }
  graph.options.updates.insert(graph.options.updates.begin(), {source, next});
  return graph;
}

Graph Pipeline::build_on(Value source, Scope operands) const {
  Graph graph{.source = std::move(source), .partners = std::move(operands)};
  apply(graph);
  return graph;
}

Graph Pipeline::build_at_once(const std::vector<Tensor>& data, const Input& input,
                              const Decoder& decode) const {
  Value source = decode(data.front(), input);
  source.has_values = true;
  return build_on(std::move(source), partners_in(data, input));
}

Footprint Pipeline::footprint(const Shape& picture) const {
  if (recipe_.repeat != 1) fail_usage("--patch cannot be used with --repeat");
  if (!folders_.empty()) fail_usage("--patch: the operand {} is a second picture", folders_.front());
  const auto extend = [](const Step& step, const Value& input, const Scope& scope, Footprint& whole,
                         const std::map<std::string, Footprint>& named) {
    const Footprint part = step.footprint(input, scope);
    std::vector<Value> results = step.apply(input, scope);
    if (const Value& result = only_result(results, step.name(), "--patch"); !result.picture) {
      fail_usage("--patch: {} gives {}, which is not a picture", step.name(),
                 to_string(result.tensor.shape()));
    }
    for (const std::string& word : step.sources()) {
      if (!is_reference(word)) continue;
      const Footprint& other = named.at(word);
      if (other.scale != whole.scale)
        fail_usage("--patch: {} takes {}, which has another size", step.name(), word);
      whole.radius = std::max(whole.radius, other.radius);
      whole.alignment = std::lcm(whole.alignment, other.alignment);
    }
    // Colour and alpha that go round a scaling model are resized, which reads a neighbour.
    const std::int64_t radius = std::max<std::int64_t>(part.radius, part.scale == 1 ? 0 : 1);
    whole.radius += std::llround(std::ceil(static_cast<double>(radius) / whole.scale));
    whole.alignment = align_through(whole.alignment, whole.scale, part.alignment);
    whole.scale *= part.scale;
    return results;
  };
  return walk({engine_.input(picture), true}, {}, steps_.size(), Footprint(), extend).trail;
}

Placement Pipeline::placement(const Graph& graph) const {
  const Shape& picture = graph.source.tensor.shape();
  const auto extend = [](const Step& step, const Value& input, const Scope& scope, Placement& whole,
                         const auto&) {
    std::vector<Value> results = step.apply(input, scope);
    whole = whole.then(step.placement(input, scope, results.front().tensor.shape()));
    return results;
  };
  const auto end =
      walk({engine_.input(picture), true}, graph.partners, steps_.size(), unmoved(picture, picture), extend);
  // All rounds of --repeat, by squaring.
  Placement round = end.trail;
  Placement whole = round;
  for (std::int64_t left = recipe_.repeat - 1; left > 0; left /= 2) {
    if (left % 2 == 1) whole = whole.then(round);
    round = round.then(round);
  }
  return sides_of(whole, end.values.front().tensor.shape());
}

bool Pipeline::only_resamples() const {
  return std::ranges::all_of(steps_, [](const auto& step) { return !step || step->only_resamples(); });
}

View Pipeline::detector_view(const Graph& graph) const {
  std::size_t detector = steps_.size();
  for (std::size_t i = 0; i < steps_.size(); ++i) {
    const bool has_model = detector < i && recipe_.steps[detector].kind == Kind::Model;
    if (steps_[i] && (recipe_.steps[i].kind == Kind::Model || !has_model)) detector = i;
  }
  struct Trail {
    Placement placement;
    std::string culprit;  ///< The first step that lost the picture.
  };
  const auto extend = [](const Step& step, const Value& input, const Scope& scope, Trail& trail,
                         const auto&) {
    std::vector<Value> results = step.apply(input, scope);
    Placement& whole = trail.placement;
    whole = whole.then(step.placement(input, scope, results.front().tensor.shape()));
    for (const int side : {0, 1}) {
      const std::optional<int> axis = whole.axis_from(side);
      if (trail.culprit.empty() && (!axis || !whole.axes[*axis].exact)) trail.culprit = step.name();
    }
    return results;
  };
  const Shape& picture = graph.source.tensor.shape();
  const auto end = walk({engine_.input(picture), true}, graph.partners, detector,
                        Trail{unmoved(picture, picture)}, extend);
  const Value& seen = only_result(end.values, end.step, "the detector");
  const Shape& shape = seen.tensor.shape();
  const Placement sides = sides_of(end.trail.placement, shape);
  if (!end.trail.culprit.empty() || !keeps_sides(sides)) {
    fail_usage(
        "--boxes: {} may move the picture, so boxes could not be given in the original's pixels; "
        "apply it in a run of its own",
        end.trail.culprit.empty() ? end.step : end.trail.culprit);
  }
  const int rows = *row_axis_of(shape);
  const std::optional<View> view = detector < steps_.size() ? steps_[detector]->view(seen) : std::nullopt;
  return view ? View{sides.then(view->placement), view->height, view->width}
              : View{sides, shape[rows], shape[rows + 1]};
}

}  // namespace tessera::pipeline
