#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <tessera/ops/resample.hpp>

#include "tools/pipeline/op_arguments.hpp"
#include "tools/pipeline/op_placement.hpp"

namespace tessera::pipeline {

/// One tensor, or several.
struct OpResults {
  // NOLINTBEGIN(google-explicit-constructor): a row of the table returns what its op does.
  OpResults(Tensor tensor);
  OpResults(std::vector<Tensor> pieces);
  OpResults(Selection selection);
  // NOLINTEND(google-explicit-constructor)

  std::vector<Tensor> tensors;
  std::vector<std::string> names;
};

/// What an op does to a picture's pixels, which decides how hidden colours are kept from showing.
enum class Effect {
  Computes,  ///< Maps each pixel, or is arithmetic that knows nothing of pictures.
  Moves,
  Blends,        ///< Takes means or maxima of pixels, so it can run through `mix_by_alpha`.
  BlendsItself,  ///< The same, but it does so itself when given the option `alpha_axis`.
  Filters,       ///< Mixes pixels in any other way, so hidden colours are replaced first.
};

/// An op as the command line calls it.
struct Op {
  std::string_view names;  ///< With any short form after a bar.
  std::string_view usage;  ///< As `OpArguments` describes it.
  OpResults (*apply)(const Tensor& x, const OpArguments& arguments);
  PlacementRule* placement = nullptr;  ///< Without one it is guessed, unless the op is elementwise.
  Effect effect = Effect::Computes;
  /// How many pixels it looks around each one; -1 for no bound.
  std::int64_t (*radius)(const OpArguments& arguments) = nullptr;
};

struct OpFamily {
  std::string_view title;
  std::span<const Op> ops;
  bool elementwise = false;
};

std::span<const OpFamily> op_families();

/// What the arguments of `resize` stand for.
ResizeOptions resize_options(const Tensor& x, const OpArguments& arguments);

}  // namespace tessera::pipeline
