#pragma once

// ONNX and TFLite models as ops. Link tessera-onnx, which reads both.
//
//   const models::Network net(engine, models::Model::load("net.onnx"));
//   auto plan = engine.compile({frame}, {drawing(to_image(net(from_image(frame))))});

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <tessera/engine.hpp>

namespace tessera::models {

namespace detail {
struct Access;
struct Graph;
struct NetworkState;
}  // namespace detail

/// One axis of a model's input or output. This and `Port` are plain values.
struct Dimension {
  std::optional<std::int64_t> size;  ///< None if it is free until the model is applied.
  std::string symbol;                ///< What the model calls a free axis, such as "batch". May be empty.
};

/// What the integers of a port stand for: `(q - zero_point) * scale`.
struct PortQuantization {
  float scale = 1;
  int zero_point = 0;
  int low = 0;  ///< The range of its type.
  int high = 255;
};

/// An input or output, as the model declares it.
struct Port {
  std::string name;
  /// Of the tensor that is given or returned: float32 for float64 and bfloat16, int32 for the narrower
  /// integers but uint8, and int64 for uint32 and for the bits of uint64.
  DType dtype = DType::Float32;
  std::optional<std::vector<Dimension>> shape;  ///< None if even the rank is free.
  /// Its values, and not only its shape, decide shapes or other settings, so they must be known on the host.
  bool decides_shapes = false;
  bool is_sequence = false;  ///< Of such tensors. This and the next need `Network::run_data`.
  bool is_optional = false;
  std::optional<PortQuantization> quantization;  ///< Only TFLite declares one.
};

/// "image: float32 [batch, 3, 224, ?]".
TESSERA_API std::string to_string(const Port& port);

/// A checked and simplified graph with its weights in host memory. An immutable shared handle that belongs to
/// no engine, so any thread can load and use one.
///
/// Loading blocks. It throws `Io`, `BadFormat`, `LimitExceeded`, or one `Unsupported` that lists every gap.
class TESSERA_API Model {
 public:
  /// The contents tell the format. External weights must lie inside the model's folder.
  static Model load(const std::string& path);
  /// From the bytes of a file, which are copied. External weights need the `folder` that they lie in.
  static Model parse(std::span<const std::byte> bytes, const std::string& folder = {});

  /// Without the weights that older exporters also list as inputs. Both lists are valid while this handle
  /// lives.
  [[nodiscard]] const std::vector<Port>& inputs() const;
  [[nodiscard]] const std::vector<Port>& outputs() const;

 private:
  friend struct detail::Access;
  explicit Model(std::shared_ptr<const detail::Graph> graph);
  std::shared_ptr<const detail::Graph> graph_;
};

struct NetworkOptions {
  /// How many plans `run` keeps. The one that was used longest ago goes first.
  std::size_t max_plans = 8;
  /// Takes inputs of other sizes than the model declares. That suits a fully convolutional model that was
  /// exported for one size.
  bool any_size = false;
  /// A loop that would take more turns throws `LimitExceeded`. Scan and the recurrent layers have no limit.
  std::int64_t max_turns = 10'000;
  /// For this model's weights and tensors, in the place of the engine's options of these names. So one model
  /// can run in halves inside a plan that is otherwise float32, or the reverse.
  std::optional<Precision> precision;
  std::optional<Precision> arithmetic;
};

/// An output whose length along one axis may depend on data, as that of a detector's boxes does.
struct CountedOutput {
  Tensor values;  ///< With room for the most that there can be, and zeros from `count` on.
  Tensor count;   ///< int32 of rank 0. No tensor if all the values count.
  int axis = 0;
};

/// A tensor or a sequence of them. No tensor stands for an optional that is empty.
using Datum = std::variant<Tensor, std::vector<Tensor>>;

/// A model on one engine. Its weights are uploaded once, and shared by every application and plan.
///
/// A shared handle that keeps its model and its engine, and so has the thread rules of `Engine`, also when it
/// is dropped. Inputs and outputs are in the order of `Model::inputs` and `Model::outputs`. An input may have
/// either float dtype where the model takes one, and likewise int32 or int64.
class TESSERA_API Network {
 public:
  /// Makes no GL call: weights are uploaded on first use.
  Network(const Engine& engine, const Model& model, const NetworkOptions& options = {});

  /// Valid while this handle lives.
  [[nodiscard]] const Model& model() const;

  /// Applies the model as one more op: shapes are fixed and checked now, the results are pending, and no GL
  /// call is made. An output that is never used costs nothing. Throws `Unsupported`, and names the node, if a
  /// shape depends on data.
  [[nodiscard]] std::vector<Tensor> apply(const std::vector<Tensor>& inputs) const;
  /// The same for a model with one input and one output.
  [[nodiscard]] Tensor operator()(const Tensor& input) const;
  /// The same for a model that was exported for a batch of 1, and inputs whose first axis has N. An input
  /// whose first axis is as declared serves all. The model runs N times in a loop, so the plan does not grow.
  /// Outputs get a first axis of N, in the place of their own if that has size 1. Any other model is just
  /// applied.
  [[nodiscard]] std::vector<Tensor> apply_batch(const std::vector<Tensor>& inputs) const;
  /// `apply` for a model with NonMaxSuppression, NonZero or the like. Their results keep a capacity and a
  /// count through the nodes that follow, and nothing waits. It still throws for a node that needs the count.
  [[nodiscard]] std::vector<CountedOutput> apply_counted(const std::vector<Tensor>& inputs) const;

  /// Runs any model through a plan that it keeps for these shapes, and for these values of the inputs that
  /// decide shapes. Calls GL. It blocks while a new plan compiles, and where a shape, a branch or a loop
  /// depends on what the GPU computes. Results have their exact shapes.
  [[nodiscard]] std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;
  /// The same for a model that takes or gives sequences or optionals.
  [[nodiscard]] std::vector<Datum> run_data(const std::vector<Datum>& inputs) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::NetworkState> state_;
};

}  // namespace tessera::models
