#include <webp/mux.h>

#include <memory>

#include "ops/io/codecs/vips.hpp"
#include "tex_util/require.hpp"

namespace tessera::io {
namespace {

WebPData as_webp_data(ByteView bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

void check_mux(WebPMuxError status) {
  if (status == WEBP_MUX_MEMORY_ERROR) throw std::bad_alloc();
  if (status != WEBP_MUX_OK) fail(ErrorCode::Unsupported, "cannot add the metadata to the WebP image");
}

}  // namespace

Raster read_webp(ByteView file, const DecodeOptions& options) {
  return load_raster(file, "webp", options, pick_page(count_pages(file, "webp"), options));
}

Bytes label_webp(Bytes file, const Metadata& metadata) {
  const WebPData given = as_webp_data(file);
  const std::unique_ptr<WebPMux, void (*)(WebPMux*)> mux(WebPMuxCreate(&given, 0), WebPMuxDelete);
  for (const auto& [name, bytes] : {std::pair{"EXIF", &metadata.exif}, {"XMP ", &metadata.xmp}}) {
    WebPMuxDeleteChunk(mux.get(), name);
    const WebPData chunk = as_webp_data(*bytes);
    if (chunk.size > 0) check_mux(WebPMuxSetChunk(mux.get(), name, &chunk, 0));
  }
  WebPData made{};
  const std::unique_ptr<WebPData, void (*)(WebPData*)> owner(&made, WebPDataClear);
  check_mux(WebPMuxAssemble(mux.get(), &made));
  file = copy_of(std::as_bytes(std::span(made.bytes, made.size)));
  return file;
}

}  // namespace tessera::io
