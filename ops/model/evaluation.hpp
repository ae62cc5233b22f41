#pragma once

#include <functional>

#include "ops/model/network.hpp"

namespace tessera::models::detail {

/// One application of a model: binds each value, node by node.
class Evaluation {
 public:
  /// What becomes of a node that needs what only the GPU knows.
  enum class Mode : std::uint8_t {
    Refuse,  ///< It throws.
    Defer,   ///< It is left for later, with all that follows from it.
    Wait,    ///< The values are read back.
  };

  /// `seed` is an integer of rank 0, for a model that draws random numbers.
  Evaluation(NetworkState& network, Mode mode, Tensor seed = {})
      : network_(network), mode_(mode), seed_(std::move(seed)), bindings_(network.constants) {}

  /// Applies the model to inputs that have been checked.
  void run(const std::vector<Datum>& inputs);
  /// Applies nodes of the main graph whose inputs are bound.
  void run(std::span<const Node* const> nodes);
  /// Applies a subgraph, and returns its outputs.
  Bindings run(const Body& body, Bindings inputs);
  /// The same for the one pass through a loop or a branch that stands for all of its turns.
  Bindings trace(const Body& body, Bindings inputs, const Tensor& turn = {});

  /// Output i of the model, in the dtype of its port.
  [[nodiscard]] Binding output(std::size_t i) const;
  [[nodiscard]] bool defers() const { return mode_ == Mode::Defer; }
  [[nodiscard]] const std::vector<const Node*>& deferred() const { return deferred_; }

  [[nodiscard]] NetworkState& network() const { return network_; }
  /// By value. Constants that only served to make others have gone.
  [[nodiscard]] Bindings& bindings() { return bindings_; }
  [[nodiscard]] Bindings inputs_of(const Node& node) const;
  /// Whether a node's results are bound already, and the same in every application.
  [[nodiscard]] bool is_constant(const Node& node) const;

  /// The elements of a tensor, if the host has them or can soon compute them, or if this may wait.
  [[nodiscard]] std::optional<Array> values_of(const Binding& value) const;
  /// With the exact shape in the place of a count, if `values_of` can tell that.
  [[nodiscard]] Binding settled(Binding value) const;

  [[nodiscard]] const Tensor& seed() const { return seed_; }
  /// Another number in each call.
  std::int64_t next_stream() { return streams_++; }

 private:
  void apply(const Node& node);
  Bindings results_of(const Node& node, Bindings inputs);
  void release_folded_constants();

  NetworkState& network_;
  Mode mode_;
  Tensor seed_;
  Bindings bindings_;
  std::vector<const Node*> deferred_;
  std::int64_t streams_ = 0;
  std::size_t applied_nodes_ = 0;
};

/// Fills in `constants`, before the first application.
void bind_weights(NetworkState& network);
/// Throws unless they are what the model takes.
void check_inputs(const NetworkState& network, const std::vector<Datum>& inputs);
/// Whether the port declares a batch of 1, which a tensor of this shape could be several of.
bool is_batch_for(const Port& port, const Shape& shape);
/// Whether an input is read on the host, because shapes follow from its values.
bool is_setting(const Port& port, const Tensor& input);
Binding on_host(const Engine& engine, Array values);

}  // namespace tessera::models::detail
