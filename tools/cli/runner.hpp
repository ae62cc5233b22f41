#pragma once

#include <functional>
#include <list>
#include <string>
#include <vector>

#include "tools/pipeline/input.hpp"
#include "tools/pipeline/pipeline.hpp"

namespace tessera::cli {

using namespace pipeline;

/// Something that is read back: first a tensor, then a download, and at last values.
struct Result {
  std::string name;
  std::string format;
  /// Of an image. 8-bit pixels come back as RGBA, whatever this is.
  int channels = 0;
  /// Of a detector's boxes: from their coordinates to the input's pixels.
  Placement placement;
  Tensor tensor;
  Readback download;
  Array values;
  bool is_filled = false;  ///< These three are as in `Value`.
  Tensor count;
  int counted_axis = 0;
  Readback count_download;
};

/// Waits for the downloads, and puts them in the memory that `values` have, if any. Calls GL.
void collect_values(std::vector<Result>& results);

/// What goes before and after the steps, in the same plan. Of the input, they may use only what
/// `Runner::Kind` has.
struct Adapters {
  Decoder decode;
  std::function<std::vector<Result>(const Graph& graph, const Input& input)> finish;
};

/// Runs inputs through a pipeline, and keeps the plans for the last few kinds of input.
class Runner {
 public:
  Runner(const Pipeline& steps, std::string variant, Adapters adapters)
      : steps_(steps), variant_(std::move(variant)), adapters_(std::move(adapters)) {}

  /// Takes the input's values, and starts the results' downloads. Calls GL; does not wait for the GPU.
  std::vector<Result> start(Input& input);
  /// The plan for inputs like this one, whose values are not needed.
  Plan plan_for(const Input& input);
  [[nodiscard]] const Pipeline& steps() const { return steps_; }

 private:
  struct Kind {
    Shape shape;
    DType dtype;
    bool picture;
    int bits;
    bool has_fourth_band;
    std::vector<Kind> partners;
    bool operator==(const Kind&) const = default;
  };
  struct Compiled {
    Kind kind;
    Plan plan;  ///< Null if a model has to wait for its data.
    std::vector<Result> results;
  };

  /// `data` is as `upload` gives it.
  static Kind kind_of(std::span<const Tensor> data, const Input& input);
  /// With `may_wait`, a model that fits no plan is no error.
  const Compiled& compiled_for(const std::vector<Tensor>& data, const Input& input, bool may_wait);
  [[nodiscard]] Plan compile(const Graph& graph) const;
  std::vector<Result> run(const std::vector<Tensor>& data, const Input& input);

  const Pipeline& steps_;
  std::string variant_;  ///< The one that was forced, if any.
  Adapters adapters_;
  std::list<Compiled> plans_;  ///< The last one used comes first.
};

}  // namespace tessera::cli
