#pragma once

// The steps that `tessera` and `tessera-view` take, from their flags to a graph that compiles into one plan:
//
//   const Pipeline steps(engine, recipe);
//   Input input = steps.load(path);
//   const std::vector<Tensor> data = upload(engine, input);
//   const Graph graph = steps.build(data, input);
//   const Plan plan = graph.compile();
//   std::vector<Tensor> results = plan.run(graph.arguments(data), {}, graph.steps);

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/pipeline/controls.hpp"
#include "tools/pipeline/input.hpp"
#include "tools/pipeline/model_step.hpp"
#include "tools/pipeline/paths.hpp"
#include "tools/pipeline/recipe.hpp"
#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

/// With commas between them, for messages.
std::string list_names(const std::vector<Value>& values);

/// The steps over one kind of input.
struct Graph {
  /// They stand for the data of the input and its partners. With `--repeat` there are none: the data is the
  /// initial value of the first state in `options.updates`, so the graph serves that input alone.
  std::vector<Tensor> placeholders;
  /// What the first step gets: the placeholder or state, as float if it is a picture.
  Value source;
  Scope partners;
  std::vector<Value> outputs;
  PlanOptions options;
  std::int64_t steps = 1;  ///< For `Plan::run`.
  /// By the position of their step in a live recipe. Their inputs follow the placeholders.
  std::map<std::size_t, std::shared_ptr<Controls>> controls;

  /// A plan whose results are `outputs`, in order.
  [[nodiscard]] Plan compile() const;
  [[nodiscard]] std::vector<Argument> arguments(const std::vector<Tensor>& data) const;
};

/// Turns an input's data into what the first step gets.
using Decoder = std::function<Value(const Tensor& data, const Input& input)>;

/// A recipe's steps, loaded for one engine. To pick up a changed file, make a new one.
class Pipeline {
 public:
  /// Reads the steps' files. A wrong op, argument, name or `--set` throws `UsageError`.
  Pipeline(Engine engine, Recipe recipe);

  /// The paths of the partners of an input that has this name in its folder. Throws `Io` if one is missing.
  [[nodiscard]] std::vector<std::string> partners_of(std::string_view relative) const;
  /// A file with its partners.
  [[nodiscard]] Input load(const std::string& path, const io::DecodeOptions& options = {}) const;

  /// The graph for inputs with the shapes and dtypes of `data`, which is as `upload` gives it. Makes no GL
  /// call.
  [[nodiscard]] Graph build(const std::vector<Tensor>& data, const Input& input,
                            const Decoder& decode = to_value) const;
  /// For a host that makes its own inputs and plan. `operands` has the recipe's controls. Makes no GL call.
  [[nodiscard]] Graph build_on(Value source, Scope operands) const;
  /// For a model that has to wait for its data, and so fits no plan. The outputs are real tensors. Calls GL.
  [[nodiscard]] Graph build_at_once(const std::vector<Tensor>& data, const Input& input,
                                    const Decoder& decode) const;

  /// Of all the steps together, for a picture of this shape. Throws if they cannot run in patches.
  [[nodiscard]] Footprint footprint(const Shape& picture) const;
  /// Of the rows and the columns of the graph's first result.
  [[nodiscard]] Placement placement(const Graph& graph) const;
  /// Whether the steps only move or blend pixels.
  [[nodiscard]] bool only_resamples() const;
  /// The graph's picture as the detector gets it. That is the last model or, without one, the last step.
  /// Throws if a step before it moves the picture in an unknown way.
  [[nodiscard]] View detector_view(const Graph& graph) const;
  /// The files that the steps read.
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  /// The folders that are operands.
  [[nodiscard]] const std::vector<std::string>& folders() const { return folders_; }
  [[nodiscard]] const std::vector<std::string>& unused_controls() const { return unused_controls_; }
  [[nodiscard]] const Engine& engine() const { return engine_; }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

 private:
  /// Results, with what is known of the way to them.
  template <class Trail>
  struct Reached {
    std::vector<Value> values;
    Trail trail;
    std::string step;  ///< The last on that way.
  };

  /// Follows the first `count` requests. `extend(step, input, scope, trail, trails)` applies a step, and
  /// turns the trail of its input into that of its results. `trails` are those of the named results.
  template <class Trail, class Extend>
  Reached<Trail> walk(const Value& source, Scope scope, std::size_t count, Trail start, Extend extend) const;
  [[nodiscard]] Scope partners_in(const std::vector<Tensor>& data, const Input& input) const;
  void apply(Graph& graph) const;

  Engine engine_;
  Recipe recipe_;
  std::vector<std::unique_ptr<Step>> steps_;  ///< One for each request, and null for `--as` and `--from`.
  std::vector<std::string> files_;
  std::vector<std::string> folders_;
  std::vector<std::string> unused_controls_;
};

}  // namespace tessera::pipeline
