#pragma once

/// @file
/// What tools need to know about models' files. May change in any release.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tessera/model.hpp>

namespace tessera::unstable {

/// What a file declares, whether or not it can be loaded.
struct ModelSummary {
  std::string producer;
  std::string format;  ///< Such as "ONNX, opset 17, IR version 8".
  std::vector<models::Port> inputs;
  std::vector<models::Port> outputs;
  std::vector<std::string> operators;    ///< Those that the outputs depend on, in subgraphs too, sorted.
  std::vector<std::string> unsupported;  ///< Operators, dtypes and settings that keep it from loading.
  std::int64_t nodes = 0;
  std::int64_t weights = 0;  ///< Elements.
};

/// Describes a model's file without reading its large weights. Blocks. Throws `Io` or `BadFormat`.
TESSERA_API ModelSummary summarise_model(const std::string& path);

/// The TFLite operators that can be loaded, sorted. Empty in a build that cannot read TFLite.
TESSERA_API std::vector<std::string> tflite_operators();

/// The files that held the model's external weights.
TESSERA_API std::vector<std::string> external_files(const models::Model& model);

/// Reads a serialised TensorProto, such as the `input_0.pb` of a backend test. Blocks.
TESSERA_API Array load_onnx_tensor(const std::string& path);

/// Reads a backend test's file for any port. Gives its tensor, the tensors of its sequence, or nothing for an
/// empty optional.
TESSERA_API std::optional<std::vector<Array>> load_onnx_datum(const std::string& path,
                                                              const models::Port& port);

/// How a model's output depends on position along one axis of its input. All lengths are in input pixels.
struct AxisReach {
  int output_axis = 0;
  /// An input of n pixels gives n * upscale / downscale, when `alignment` divides n.
  std::int64_t upscale = 1;
  std::int64_t downscale = 1;
  /// A patch gives the same values as the whole image if multiples of `alignment` were cut from both ends,
  /// except within `radius` of a cut.
  std::int64_t alignment = 1;
  std::int64_t radius = 0;
};

struct ReceptiveField {
  /// Names the node that forbids patching and says why, as in "GlobalAveragePool 'pool1' reads the whole
  /// image". If it is set, the other fields have their defaults, unless the only obstacle is a border that is
  /// lost or gained.
  std::string obstacle;
  AxisReach rows;
  AxisReach columns;
};

/// Finds how far the output of a model with one input depends on its surroundings. `input` is the input's
/// shape, with rows and columns on the given axes. Makes no GL call.
TESSERA_API ReceptiveField receptive_field(const models::Network& network, const Shape& input, int row_axis,
                                           int column_axis, int output = 0);

}  // namespace tessera::unstable
