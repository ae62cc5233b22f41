#include "tools/cli/file_results.hpp"

#include <tessera/ops.hpp>

#include "tools/cli/pixels.hpp"

namespace tessera::cli {
namespace {

int depth_for(const Input& input, const std::string& format, const RunOptions& options) {
  if (options.depth != 0) return options.depth;
  // An array's floats can have any range.
  return !input.picture && input.bits == 32 && !format.starts_with("tif") ? 8 : input.bits;
}

}  // namespace

Result result_for(const Value& output, const Input& input, const std::string& format,
                  const RunOptions& options) {
  const Shape& shape = output.tensor.shape();
  const bool looks_like_picture = output.picture || (input.picture && !output.is_table && shape.rank() == 2 &&
                                                     shape[0] > 1 && shape[1] > 1);
  Result result{.name = output.name, .format = format == "same" ? "" : format, .is_filled = output.is_filled};
  if (format == "same" ? !input.picture : format.empty() && !looks_like_picture) result.format = "npy";
  if (result.format == "npy") {
    result.tensor = output.tensor;
    result.count = output.count;
    result.counted_axis = output.counted_axis;
    return result;
  }
  if (output.count)
    fail_usage("the length of '{}' depends on the data, so it is no picture; write an .npy", output.name);
  const Tensor picture = as_picture(output.tensor);
  result.channels = static_cast<int>(picture.shape()[2]);
  const bool has_bytes = depth_for(input, format, options) == 8 && format != "exr";
  result.tensor = has_bytes ? to_image(picture) : unit_range(picture);
  return result;
}

std::string default_picture_format(const Input& input, const RunOptions& options) {
  if (!input.picture || input.bits < 32 || !options.keeps_floats()) return "png";
  return input.source.exr_source ? "exr" : "tif";
}

io::Bytes encode_result(Result& result, const Input& input, const RunOptions& options) {
  const std::string format = extension_of("." + result.format);
  if (format == "npy") return io::encode_npy(result.values);
  keep_channels(result.values, result.channels);
  // In an EXR they would be light.
  if (result.is_filled && format == "exr" && is_float(result.values.dtype))
    clear_hidden_colours(result.values);
  io::Image image = input.source;
  image.pixels = std::move(result.values);
  image.bits = depth_for(input, format, options);
  return io::encode_image(image, format, options.encode);
}

}  // namespace tessera::cli
