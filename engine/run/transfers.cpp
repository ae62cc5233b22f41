#include "engine/run/transfers.hpp"

#include <algorithm>
#include <cstring>

#include "tex_util/arithmetic.hpp"
#include "tex_util/codec.hpp"
#include "tex_util/elements.hpp"
#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

constexpr std::size_t largest_kept_staging_bytes = std::size_t{128} << 20;
/// From a pixel buffer a GPU fetches the texels itself, while the caller goes on.
constexpr std::size_t smallest_buffered_upload_bytes = std::size_t{256} << 10;
constexpr std::size_t max_spare_buffers = 8;
constexpr GLuint64 wait_slice_nanoseconds = 100'000'000;

/// The dtype of the elements that GL is handed, or hands back, for a tensor of `dtype`.
DType transfer_dtype(Encoding encoding, DType dtype) {
  if (encoding == Encoding::Byte || encoding == Encoding::Int64) return dtype;
  if (encoding == Encoding::Float16) return DType::Float16;
  return is_float(dtype) ? DType::Float32 : DType::Int32;
}

/// The only readback that every driver offers: four channels, and floats at 32 bits.
TextureLayout as_read_back(TextureLayout layout) {
  layout.channels = 4;
  if (layout.encoding == Encoding::Float16) layout.encoding = Encoding::Float32;
  return layout;
}

/// The rows of a texture that hold a tensor, which may be a view of a few.
struct Rows {
  TextureLayout layout;
  std::int64_t first = 0;
};

Rows rows_to_read(const TextureLayout& stored) {
  Rows rows{as_read_back(stored)};
  if (stored.size.layers == 1) {
    rows.first = stored.first_texel / stored.size.width;
    rows.layout.first_texel = stored.first_texel % stored.size.width;
    rows.layout.size.height = ceil_div(rows.layout.first_texel + stored.grid().elements(), stored.size.width);
  }
  return rows;
}

/// For the codec, a word is one element in one channel, and a texel has room for two int64.
TextureLayout as_elements(TextureLayout layout) {
  if (layout.encoding == Encoding::Word) layout.channels = 1;
  if (layout.encoding == Encoding::Int64) layout.channels = 2;
  return layout;
}

void decode(const TextureLayout& layout, std::span<const std::byte> texels, DType dtype,
            std::span<std::byte> values) {
  const DType read_dtype = transfer_dtype(layout.encoding, dtype);
  if (read_dtype == dtype) {
    if (texels_are_row_major(as_elements(layout))) {
      // GCC 12's ranges::copy moves const bytes one at a time.
      std::copy(texels.begin(), texels.end(), values.begin());
    } else {
      decode_texels(as_elements(layout), element_bytes(dtype), texels, values);
    }
    return;
  }
  Array read = Array::zeros(layout.shape, read_dtype);
  decode(layout, texels, read_dtype, read.bytes);
  convert_elements(read.bytes, read_dtype, values, dtype);
}

/// Binds a pixel buffer until the end of a scope.
class BoundBuffer {
 public:
  BoundBuffer(gl::Context& context, GLenum target, GLuint buffer)
      : gl_(context.functions()), target_(target) {
    context.claim_transfers();
    gl_.BindBuffer(target, buffer);
  }
  BoundBuffer(const BoundBuffer&) = delete;
  BoundBuffer& operator=(const BoundBuffer&) = delete;
  ~BoundBuffer() { gl_.BindBuffer(target_, 0); }

 private:
  const gl::Functions& gl_;
  GLenum target_;
};

}  // namespace

void Transfers::upload(const Array& values, const Texture& texture, const TextureLayout& layout) {
  const DType dtype = transfer_dtype(layout.encoding, values.dtype);
  Array converted;
  std::span<const std::byte> bytes = values.bytes;
  if (dtype != values.dtype) {
    converted = Array::zeros(values.shape, dtype);
    convert_elements(values.bytes, values.dtype, converted.bytes, dtype);
    bytes = converted.bytes;
  }
  if (is_buffered(layout) && is_rgb8(layout, element_bytes(dtype))) {
    // Only this codec writes in order, as mapped memory needs.
    upload_buffered(texture, layout,
                    [&](std::span<std::byte> mapped) { encode_texels(layout, 1, bytes, mapped); });
    return;
  }
  if (!texels_are_row_major(as_elements(layout))) {
    const std::span<std::byte> texels = staging(addressable(layout.bytes()));
    encode_texels(as_elements(layout), element_bytes(dtype), bytes, texels);
    bytes = texels;
  }
  upload_texels(bytes, texture, layout);
  release_large_staging();
}

void Transfers::upload_texels(std::span<const std::byte> texels, const Texture& texture,
                              const TextureLayout& layout) {
  if (!is_buffered(layout)) return write_texture(texture, layout, texels.data());
  upload_buffered(texture, layout, [&](std::span<std::byte> mapped) {
    std::memcpy(mapped.data(), texels.data(), mapped.size());
  });
}

void Transfers::create_objects() {
  if (upload_buffer_ == 0 && !context_.profile().quirks.uploads_best_directly)
    gl_.GenBuffers(1, &upload_buffer_);
}

bool Transfers::is_buffered(const TextureLayout& layout) const {
  return upload_buffer_ != 0 && layout.bytes() >= smallest_buffered_upload_bytes &&
         layout.bytes() <= largest_kept_staging_bytes;
}

void Transfers::upload_buffered(const Texture& texture, const TextureLayout& layout,
                                const std::function<void(std::span<std::byte>)>& fill) {
  const auto bytes = static_cast<GLsizeiptr>(layout.bytes());
  const BoundBuffer bound(context_, GL_PIXEL_UNPACK_BUFFER, upload_buffer_);
  // New storage each time, so that the last upload need not have finished.
  gl_.BufferData(GL_PIXEL_UNPACK_BUFFER, bytes, nullptr, GL_STREAM_DRAW);
  void* const mapped =
      gl_.MapBufferRange(GL_PIXEL_UNPACK_BUFFER, 0, bytes, GL_MAP_WRITE_BIT | GL_MAP_INVALIDATE_BUFFER_BIT);
  if (mapped != nullptr) fill({static_cast<std::byte*>(mapped), addressable(layout.bytes())});
  const bool intact = mapped != nullptr && gl_.UnmapBuffer(GL_PIXEL_UNPACK_BUFFER) == GL_TRUE;
  context_.check_errors("filling a pixel buffer");
  if (!intact) fail(ErrorCode::Driver, "the driver lost the contents of a pixel buffer");
  write_texture(texture, layout, nullptr);
}

void Transfers::write_texture(const Texture& texture, const TextureLayout& layout, const void* pixels) {
  const GlFormat format = gl_format(layout.encoding, layout.channels);
  const auto width = static_cast<GLsizei>(layout.size.width);
  const auto height = static_cast<GLsizei>(layout.size.height);
  const GLenum target = target_of(texture.spec);
  context_.claim_transfers();
  barriers_.will_write(texture.hazards, GL_TEXTURE_UPDATE_BARRIER_BIT);
  issue(gl_, barriers_.take());
  pipeline_.bind_input(0, target, texture.name);
  if (target == GL_TEXTURE_2D) {
    gl_.TexSubImage2D(target, 0, 0, 0, width, height, format.format, format.type, pixels);
  } else {
    gl_.TexSubImage3D(target, 0, 0, 0, 0, width, height, static_cast<GLsizei>(layout.size.layers),
                      format.format, format.type, pixels);
  }
  context_.check_errors("uploading a tensor");
  ++uploads_;
}

void Transfers::read_rows(const Texture& texture, const TextureLayout& rows, std::int64_t first_row,
                          std::uintptr_t destination) {
  const GlFormat format = gl_format(rows.encoding, rows.channels);
  const std::size_t layer_bytes = addressable(rows.bytes() / rows.size.layers);
  barriers_.will_read(texture.hazards, GL_FRAMEBUFFER_BARRIER_BIT);
  issue(gl_, barriers_.take());
  for (int layer = 0; layer < rows.size.layers; ++layer) {
    pipeline_.bind_briefly({texture.name, target_of(texture.spec), layer});
    // NOLINTNEXTLINE(performance-no-int-to-ptr): GL takes buffer offsets as pointers.
    void* const pixels = reinterpret_cast<void*>(destination + layer * layer_bytes);
    gl_.ReadPixels(0, static_cast<GLint>(first_row), static_cast<GLsizei>(rows.size.width),
                   static_cast<GLsizei>(rows.size.height), format.format, format.type, pixels);
  }
  context_.check_errors("reading a tensor");
  ++downloads_;
}

void Transfers::download(const Storage& storage, DType dtype, std::span<std::byte> values) {
  const Rows rows = rows_to_read(storage.layout);
  const bool in_place =
      texels_are_row_major(as_elements(rows.layout)) && transfer_dtype(rows.layout.encoding, dtype) == dtype;
  const std::span<std::byte> texels = in_place ? values : staging(addressable(rows.layout.bytes()));
  context_.claim_transfers();
  read_rows(*storage.texture, rows.layout, rows.first, reinterpret_cast<std::uintptr_t>(texels.data()));
  context_.check_not_lost();
  if (!in_place) decode(rows.layout, texels, dtype, values);
  release_large_staging();
}

std::vector<std::byte> Transfers::download_texels(const Storage& storage) {
  const TextureLayout& layout = storage.layout;
  const Shape texels{layout.size.layers, layout.size.height, layout.size.width, layout.channels};
  const Encoding encoding = storage.texture->spec.encoding;
  TextureLayout as_tensor = unplaced_layout(texels, Packing::quad(3), encoding);
  as_tensor.size = layout.size;
  const DType dtype = transfer_dtype(encoding, encoding == Encoding::Float32 ? DType::Float32 : DType::UInt8);
  Array values = Array::zeros(texels, dtype);
  download({storage.texture, as_tensor}, dtype, values.bytes);
  return std::move(values.bytes);
}

void Transfers::copy_words(const Storage& words, const BufferView& buffer) {
  require(gl_.IsBuffer(buffer.name) == GL_TRUE, "copy_to: buffer {} does not exist in this context",
          buffer.name);
  const BoundBuffer bound(context_, GL_PIXEL_PACK_BUFFER, buffer.name);
  GLint64 signed_size = 0;
  gl_.GetBufferParameteri64v(GL_PIXEL_PACK_BUFFER, GL_BUFFER_SIZE, &signed_size);
  const auto size = static_cast<std::uint64_t>(signed_size);
  const std::int64_t count = words.layout.shape.elements();
  require(buffer.offset_bytes <= size && std::uint64_t{4} * count <= size - buffer.offset_bytes,
          "copy_to: {} needs {} bytes from byte {} on, but buffer {} has {}", words.layout.shape, 4 * count,
          buffer.offset_bytes, buffer.name, size);
  barriers_.will_read(words.texture->hazards, GL_FRAMEBUFFER_BARRIER_BIT);
  issue(gl_, barriers_.take());
  // The last row is read apart, since its padding must not reach the buffer.
  const auto [width, height, layers] = words.layout.size;
  for (std::int64_t done = 0; done < count;) {
    const std::int64_t row = done / width % height;
    const std::int64_t across = std::min(width, count - done);
    const std::int64_t down = std::min(height - row, (count - done) / across);
    pipeline_.bind_briefly(
        {words.texture->name, target_of(words.texture->spec), static_cast<int>(done / width / height)});
    gl_.ReadPixels(0, static_cast<GLint>(row), static_cast<GLsizei>(across), static_cast<GLsizei>(down),
                   GL_RGBA, GL_UNSIGNED_BYTE,
                   reinterpret_cast<void*>(buffer.offset_bytes + addressable(4 * done)));
    done += across * down;
  }
  context_.check_errors("writing into the host's buffer");
}

std::shared_ptr<Download> Transfers::start_download(const Storage& storage) {
  const Rows rows = rows_to_read(storage.layout);
  const std::size_t bytes = addressable(rows.layout.bytes());
  auto download = started_.emplace_back(std::make_shared<Download>());
  const auto spare = std::ranges::find(spare_buffers_, bytes, &Download::capacity_bytes);
  if (spare != spare_buffers_.end()) {
    *download = *spare;
    spare_buffers_.erase(spare);
  } else {
    gl_.GenBuffers(1, &download->buffer);
  }
  download->layout = rows.layout;
  const BoundBuffer bound(context_, GL_PIXEL_PACK_BUFFER, download->buffer);
  if (download->capacity_bytes != bytes) {
    gl_.BufferData(GL_PIXEL_PACK_BUFFER, static_cast<GLsizeiptr>(bytes), nullptr, GL_STREAM_READ);
    context_.check_errors("allocating a pixel buffer");
    download->capacity_bytes = bytes;
  }
  read_rows(*storage.texture, rows.layout, rows.first, 0);
  download->fence = gl_.FenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
  gl_.Flush();
  return download;
}

bool Transfers::has_arrived(const Download& download) {
  const bool arrived = gl_.ClientWaitSync(download.fence, 0, 0) != GL_TIMEOUT_EXPIRED;
  context_.check_not_lost();
  return arrived;
}

void Transfers::finish_download(const Download& download, DType dtype, std::span<std::byte> values) {
  while (gl_.ClientWaitSync(download.fence, 0, wait_slice_nanoseconds) == GL_TIMEOUT_EXPIRED)
    context_.check_not_lost();
  context_.check_not_lost();
  context_.claim_transfers();
  const std::size_t bytes = download.capacity_bytes;
  gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, download.buffer);
  const void* texels =
      gl_.MapBufferRange(GL_PIXEL_PACK_BUFFER, 0, static_cast<GLsizeiptr>(bytes), GL_MAP_READ_BIT);
  if (texels != nullptr)
    decode(download.layout, {static_cast<const std::byte*>(texels), bytes}, dtype, values);
  const bool intact = texels != nullptr && gl_.UnmapBuffer(GL_PIXEL_PACK_BUFFER) == GL_TRUE;
  gl_.BindBuffer(GL_PIXEL_PACK_BUFFER, 0);
  context_.check_errors("mapping a pixel buffer");
  context_.check_not_lost();
  if (!intact) fail(ErrorCode::Driver, "the driver lost the contents of a pixel buffer");
}

void Transfers::recycle_dropped() {
  std::erase_if(started_, [&](const std::shared_ptr<Download>& download) {
    if (download.use_count() > 1) return false;
    gl_.DeleteSync(download->fence);
    spare_buffers_.push_back({download->buffer, download->capacity_bytes});
    return true;
  });
  while (spare_buffers_.size() > max_spare_buffers) {
    gl_.DeleteBuffers(1, &spare_buffers_.front().buffer);
    spare_buffers_.erase(spare_buffers_.begin());
  }
}

void Transfers::free_spare_buffers() {
  for (const Download& spare : spare_buffers_) gl_.DeleteBuffers(1, &spare.buffer);
  spare_buffers_.clear();
  gl_.DeleteBuffers(1, &upload_buffer_);
  upload_buffer_ = 0;
}

void Transfers::free_all() {
  for (const auto& download : started_) {
    gl_.DeleteSync(download->fence);
    gl_.DeleteBuffers(1, &download->buffer);
  }
  started_.clear();
  free_spare_buffers();
}

std::span<std::byte> Transfers::staging(std::size_t bytes) {
  if (staging_.size() < bytes) staging_ = std::vector<std::byte>(bytes);
  return std::span(staging_).first(bytes);
}

void Transfers::release_large_staging() {
  if (staging_.size() > largest_kept_staging_bytes) staging_ = std::vector<std::byte>();
}

}  // namespace tessera::detail
