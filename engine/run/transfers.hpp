#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "engine/graph/node.hpp"
#include "engine/run/pipeline_state.hpp"
#include "engine/run/texture_pool.hpp"

namespace tessera::detail {

/// Texels on their way through a pixel buffer. Dropping it makes no GL call.
struct Download {
  GLuint buffer = 0;
  std::size_t capacity_bytes = 0;
  GLsync fence = nullptr;
  TextureLayout layout;  ///< Of the buffer's contents.
};

/// Moves values between host memory and textures. All members are called inside `Context::call`.
class Transfers {
 public:
  Transfers(gl::Context& context, PipelineState& pipeline, Barriers& barriers)
      : context_(context), gl_(context.functions()), pipeline_(pipeline), barriers_(barriers) {}

  void upload(const Array& values, const Texture& texture, const TextureLayout& layout);
  void upload_texels(std::span<const std::byte> texels, const Texture& texture, const TextureLayout& layout);

  /// Blocks. `values` are row-major elements of `dtype`.
  void download(const Storage& storage, DType dtype, std::span<std::byte> values);
  /// Blocks. The texels are as `upload_texels` takes them.
  std::vector<std::byte> download_texels(const Storage& storage);

  /// `words` has `Encoding::Word`. Throws unless the buffer has room. Does not wait.
  void copy_words(const Storage& words, const BufferView& buffer);

  std::shared_ptr<Download> start_download(const Storage& storage);
  bool has_arrived(const Download& download);
  /// Blocks until it has.
  void finish_download(const Download& download, DType dtype, std::span<std::byte> values);

  /// Makes the pixel buffer for uploads, unless it exists.
  void create_objects();
  /// Takes back the buffers of downloads that were dropped.
  void recycle_dropped();
  void free_spare_buffers();
  void free_all();

  [[nodiscard]] std::int64_t upload_count() const { return uploads_; }
  [[nodiscard]] std::int64_t download_count() const { return downloads_; }

 private:
  /// Reads the rows from `first_row` on to `destination`, which is an offset if a pixel buffer is bound.
  void read_rows(const Texture& texture, const TextureLayout& rows, std::int64_t first_row,
                 std::uintptr_t destination);
  [[nodiscard]] bool is_buffered(const TextureLayout& layout) const;
  void upload_buffered(const Texture& texture, const TextureLayout& layout,
                       const std::function<void(std::span<std::byte>)>& fill);
  /// `pixels` is an offset if a pixel buffer is bound.
  void write_texture(const Texture& texture, const TextureLayout& layout, const void* pixels);
  /// Scratch memory that is kept between calls, since faulting in fresh pages costs as much as a transfer.
  std::span<std::byte> staging(std::size_t bytes);
  void release_large_staging();

  gl::Context& context_;
  const gl::Functions& gl_;
  PipelineState& pipeline_;
  Barriers& barriers_;
  std::vector<std::byte> staging_;
  std::vector<std::shared_ptr<Download>> started_;
  std::vector<Download> spare_buffers_;
  GLuint upload_buffer_ = 0;
  std::int64_t uploads_ = 0;
  std::int64_t downloads_ = 0;
};

}  // namespace tessera::detail
