#pragma once

// The steps that `tessera` and `tessera-view` take, from their flags to a graph that compiles into one plan:
//
//   const Pipeline steps(engine, recipe);
//   Input input = load_input(path);
//   const Tensor data = engine.tensor(std::move(input.values));
//   const Graph graph = steps.build(data, input);
//   const Plan plan = graph.compile();
//   std::vector<Tensor> results = plan.run(graph.arguments(data), {}, graph.steps);

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/input.hpp"
#include "tools/pipeline/model_step.hpp"
#include "tools/pipeline/paths.hpp"
#include "tools/pipeline/step.hpp"

namespace tessera::pipeline {

struct StepRequest {
  enum class Kind { Op, Kernel, Model };
  Kind kind = Kind::Op;
  std::string argument;  ///< "NAME=ARGS" for an op, and otherwise a path.
  ModelOptions model;
  std::vector<Assignment> settings;  ///< From each `--set` that follows a kernel.
};

/// What the step flags ask for. A plain value that has read no file.
struct Recipe {
  std::vector<StepRequest> steps;
  ModelOptions model_defaults;
  std::vector<Assignment>
      settings;  ///< From each `--set` before the first kernel, for all that have its name.
  std::int64_t repeat = 1;
  bool check_finite = false;
  /// Each flag that changes the results, with its value, as it was typed.
  std::vector<std::string> words;
  std::set<std::string> model_flags_used;
};

/// The flags write into `recipe`, which must outlive them.
std::vector<FlagGroup> step_flags(Recipe& recipe);

/// Each word of the steps that could name a file, whether or not it does. Reads no file.
std::vector<std::string> possible_files(const Recipe& recipe);

/// With commas between them, for messages.
std::string list_names(const std::vector<Value>& values);

/// The steps over one kind of input.
struct Graph {
  /// Stands for the input's data. With `--repeat` there is none: the data is the initial value of the one
  /// state in `options.updates`, so the graph serves that input alone.
  Tensor placeholder;
  /// What the first step gets: the placeholder or state, as float if it is a picture.
  Tensor source;
  std::vector<Value> outputs;
  PlanOptions options;
  std::int64_t steps = 1;  ///< For `Plan::run`.

  /// A plan whose results are `outputs`, in order.
  [[nodiscard]] Plan compile() const;
  [[nodiscard]] std::vector<Argument> arguments(const Tensor& data) const;
};

/// A recipe's steps, loaded for one engine. To pick up a changed file, make a new one.
class Pipeline {
 public:
  /// Reads the steps' files. A wrong op, argument or `--set` throws `UsageError`.
  Pipeline(Engine engine, Recipe recipe);

  /// The graph for inputs with the shape and dtype of `data`. Makes no GL call.
  [[nodiscard]] Graph build(const Tensor& data, const Input& input) const;
  /// The same, where `decode` turns the data into what the first step gets.
  [[nodiscard]] Graph build(const Tensor& data, const std::function<Value(const Tensor&)>& decode) const;
  /// For a model that has to wait for its data, and so fits no plan. The outputs are real tensors. Calls GL.
  [[nodiscard]] Graph build_at_once(Value source) const;

  /// Of all the steps together, for a picture of this shape. Throws if they cannot run in patches.
  [[nodiscard]] Footprint footprint(const Shape& picture) const;
  /// Of the rows and the columns of the first result, for a picture of this shape.
  [[nodiscard]] Placement placement(const Shape& picture) const;
  /// Whether the steps only move or blend pixels.
  [[nodiscard]] bool only_resamples() const;
  /// Maps 0..1 of what the detector sees to the pixels of a picture of this shape. The detector is the last
  /// model or, without one, the last step. Throws if a step before it moves the picture in an unknown way.
  [[nodiscard]] Placement detector_placement(const Shape& picture) const;
  /// The files that the steps read.
  [[nodiscard]] std::vector<std::string> files() const;
  [[nodiscard]] const Engine& engine() const { return engine_; }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }

 private:
  [[nodiscard]] std::vector<Value> apply(Value input) const;

  Engine engine_;
  Recipe recipe_;
  std::vector<std::unique_ptr<Step>> steps_;
};

}  // namespace tessera::pipeline
