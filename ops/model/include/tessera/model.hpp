#pragma once

/// @file
/// Runs ONNX and TFLite models as ops. Link tessera-onnx, which reads both formats.
///
///     const models::Network net(engine, models::Model::load("net.onnx"));
///     const auto x = from_image(frame, {.layout = ImageLayout::Nchw, .order = ChannelOrder::Rgb});
///     const auto plan = engine.compile({frame}, {drawing(net(x))});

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

/// One axis of a model's input or output. A plain value.
struct Dimension {
  std::optional<std::int64_t> size;  ///< None if it is free until the model is applied.
  std::string symbol;                ///< What the model calls a free axis, such as "batch". May be empty.
};

/// How a port's integers stand for real numbers: q means `(q - zero_point) * scale`.
struct PortQuantization {
  float scale = 1;
  int zero_point = 0;
  int low = 0;     ///< The least value of the port's type.
  int high = 255;  ///< The greatest.
};

/// An input or output, as the model declares it. A plain value.
struct Port {
  std::string name;
  /// The dtype of the tensor that you give or get. Types that Tessera lacks are mapped:
  /// - float64 and bfloat16 to float32;
  /// - integers of under 32 bits, other than uint8, to int32;
  /// - uint32 to int64, and uint64 to an int64 with the same bits.
  DType dtype = DType::Float32;
  std::optional<std::vector<Dimension>> shape;  ///< None if even the rank is free.
  /// The input's values decide shapes or other settings, so they must be known on the host.
  bool decides_shapes = false;
  bool is_sequence = false;  ///< The port is a sequence of tensors. Use `Network::run_data`.
  bool is_optional = false;  ///< The port may be empty. Use `Network::run_data`.
  std::optional<PortQuantization> quantization;  ///< Only TFLite declares one.
};

/// Describes a port, as in "image: float32 [batch, 3, 224, ?]".
TESSERA_API std::string to_string(const Port& port);

/// A model that has been loaded, checked and simplified, with its weights in host memory. Put it in a
/// `Network` to run it.
///
/// It is an immutable shared handle that belongs to no engine, so any thread can load and use one.
///
/// Loading blocks. It throws `Io`, `BadFormat`, `LimitExceeded`, or one `Unsupported` that lists all that
/// Tessera lacks for this model.
class TESSERA_API Model {
 public:
  /// Loads a file, whose format is recognised from its contents. External weights must lie inside the model's
  /// folder.
  static Model load(const std::string& path);
  /// Loads a model from a copy of its file's bytes. If it has external weights, give their `folder`.
  static Model parse(std::span<const std::byte> bytes, const std::string& folder = {});

  /// The inputs, without the weights that older exporters also list there. Valid while this handle lives.
  [[nodiscard]] const std::vector<Port>& inputs() const;
  /// The outputs. Valid while this handle lives.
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
  /// Overrides `EngineOptions::precision` for this model's weights and tensors. One model can then be stored
  /// as float16 inside a plan that is otherwise float32, or the reverse.
  std::optional<Precision> precision;
  /// Overrides `EngineOptions::arithmetic` for this model.
  std::optional<Precision> arithmetic;
};

/// An output whose length along one axis may depend on data, as that of a detector's boxes does.
struct CountedOutput {
  Tensor values;  ///< Has room for the most entries that there can be. Those from `count` on are 0.
  Tensor count;   ///< int32 of rank 0. An empty handle if all the values are valid.
  int axis = 0;   ///< The axis that `count` applies to.
};

/// A tensor or a sequence of tensors. An empty `Tensor` handle stands for an optional with no value.
using Datum = std::variant<Tensor, std::vector<Tensor>>;

/// A model on one engine. Its weights are uploaded once, and shared by every call and plan.
///
/// Inputs and outputs are in the order of `Model::inputs` and `Model::outputs`. A float input takes float32
/// or float16, and likewise int32 and int64 stand in for each other.
///
/// A `Network` is a shared handle that keeps its model and its engine alive. So it has the thread rules of
/// `Engine`, even when it is dropped.
class TESSERA_API Network {
 public:
  /// Makes no GL call: weights are uploaded on first use.
  Network(const Engine& engine, const Model& model, const NetworkOptions& options = {});

  /// Valid while this handle lives.
  [[nodiscard]] const Model& model() const;

  /// Applies the model as one more op, so that it can be part of your plan.
  ///
  /// Shapes are fixed and checked now. The results are pending, and no GL call is made. An output that is
  /// never used costs nothing. If a shape depends on data, this throws `Unsupported` and names the node.
  [[nodiscard]] std::vector<Tensor> apply(const std::vector<Tensor>& inputs) const;
  /// As `apply`, for a model with one input and one output.
  [[nodiscard]] Tensor operator()(const Tensor& input) const;
  /// As `apply`, but gives a batch of N to a model that was exported for a batch of 1. Any other model is
  /// simply applied.
  ///
  /// The model runs N times in a loop, so the plan does not grow. An input whose first axis has the declared
  /// size is shared by all N. Each output gets a first axis of N, which replaces its own first axis if that
  /// has size 1.
  [[nodiscard]] std::vector<Tensor> apply_batch(const std::vector<Tensor>& inputs) const;
  /// As `apply`, for a model with NonMaxSuppression, NonZero or the like.
  ///
  /// The result of such a node has a fixed capacity and a count, which pass through the nodes that follow. So
  /// nothing waits for the GPU. This still throws if a node needs the count on the host.
  [[nodiscard]] std::vector<CountedOutput> apply_counted(const std::vector<Tensor>& inputs) const;

  /// Runs the model by itself, and returns results of their exact shapes. This works for every model.
  ///
  /// It keeps a plan for each set of input shapes, and for each set of values of the inputs that decide
  /// shapes. Calls GL. It blocks while a new plan compiles, and wherever a shape, a branch or a loop depends
  /// on what the GPU computes.
  [[nodiscard]] std::vector<Tensor> run(const std::vector<Tensor>& inputs) const;
  /// As `run`, for a model that takes or gives sequences or optionals.
  [[nodiscard]] std::vector<Datum> run_data(const std::vector<Datum>& inputs) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::NetworkState> state_;
};

}  // namespace tessera::models
