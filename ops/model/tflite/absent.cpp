// Takes the place of the reader in a build without the `tflite` feature.

#include "ops/model/tflite/reader.hpp"

namespace tessera::models::detail {

Graph read_tflite(const Source& /*source*/) {
  fail(ErrorCode::Unsupported,
       "this build cannot read TFLite files; install FlatBuffers and build with -Dtflite=enabled");
}

std::vector<std::string> tflite_operators() { return {}; }

}  // namespace tessera::models::detail
