#include "engine/run/texture_pool.hpp"

#include <algorithm>
#include <deque>
#include <mutex>
#include <unordered_set>

#include "tex_util/require.hpp"

namespace tessera::detail {
namespace {

/// An idle texture is freed once this many others have been asked for.
constexpr std::int64_t idle_lifetime = 256;
/// Idle textures may always take this much, and otherwise as much as was ever in use at one time.
constexpr std::uint64_t idle_allowance_bytes = std::size_t{64} << 20;

std::string readable_size(std::uint64_t bytes) {
  return bytes < (std::size_t{1} << 20) ? fmt::format("{} bytes", bytes)
                                        : fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
}

}  // namespace

GlFormat gl_format(Encoding encoding, int channels) {
  const auto by_channels = [channels](GLenum four, GLenum one) { return channels == 4 ? four : one; };
  const GLenum format = by_channels(GL_RGBA, GL_RED);
  switch (encoding) {
    case Encoding::Float32:
      return {by_channels(GL_RGBA32F, GL_R32F), format, GL_FLOAT};
    case Encoding::Float16:
      return {by_channels(GL_RGBA16F, GL_R16F), format, GL_HALF_FLOAT};
    case Encoding::Int32:
    case Encoding::Int64:
      return {by_channels(GL_RGBA32I, GL_R32I), by_channels(GL_RGBA_INTEGER, GL_RED_INTEGER), GL_INT};
    default:
      return {by_channels(GL_RGBA8, GL_R8), format, GL_UNSIGNED_BYTE};
  }
}

/// Shared with every texture that is out, so that it can come back after the pool has gone.
struct TexturePool::Shelf {
  struct Idle {
    Texture texture;
    std::int64_t since = 0;
  };

  std::mutex mutex;
  std::deque<Idle> idle;  // Oldest first.
  std::unordered_set<GLuint> names;
  std::uint64_t used_bytes = 0;
  std::uint64_t idle_bytes = 0;
  std::uint64_t peak_used_bytes = 0;
  std::uint64_t peak_bytes = 0;
  std::int64_t created = 0;
  std::int64_t reused = 0;

  void take_back(const Texture& texture) {
    const std::lock_guard lock(mutex);
    if (!names.contains(texture.name)) return;
    idle.push_back({texture, created + reused});
    used_bytes -= texture.spec.bytes();
    idle_bytes += texture.spec.bytes();
  }
};

TexturePool::TexturePool(gl::Context& context, PipelineState& pipeline, std::size_t budget_bytes)
    : context_(context),
      pipeline_(pipeline),
      budget_bytes_(budget_bytes),
      shelf_(std::make_shared<Shelf>()) {}

std::shared_ptr<Texture> TexturePool::acquire(const TextureSpec& spec) {
  require_room(spec.bytes());
  std::unique_lock lock(shelf_->mutex);
  Texture texture;
  const auto match = std::find_if(shelf_->idle.rbegin(), shelf_->idle.rend(),
                                  [&](const Shelf::Idle& idle) { return idle.texture.spec == spec; });
  if (match != shelf_->idle.rend()) {
    texture = match->texture;
    shelf_->idle.erase(std::next(match).base());
    shelf_->idle_bytes -= spec.bytes();
    ++shelf_->reused;
  } else {
    make_room(spec.bytes());
    texture = create(spec);
    shelf_->names.insert(texture.name);
    ++shelf_->created;
  }
  shelf_->used_bytes += spec.bytes();
  shelf_->peak_used_bytes = std::max(shelf_->peak_used_bytes, shelf_->used_bytes);
  shelf_->peak_bytes = std::max(shelf_->peak_bytes, shelf_->used_bytes + shelf_->idle_bytes);
  lock.unlock();
  return {new Texture(texture), [shelf = shelf_](const Texture* dropped) {
            shelf->take_back(*dropped);
            delete dropped;
          }};
}

void TexturePool::require_room(std::uint64_t bytes) const {
  const std::lock_guard lock(shelf_->mutex);
  if (shelf_->used_bytes + bytes <= budget_bytes_) return;
  fail(ErrorCode::OutOfMemory, "this needs {} of textures, but the memory budget is {} and {} is in use",
       readable_size(bytes), readable_size(budget_bytes_), readable_size(shelf_->used_bytes));
}

void TexturePool::make_room(std::uint64_t bytes) {
  const std::uint64_t allowed = std::min(budget_bytes_ - shelf_->used_bytes - bytes,
                                         std::max(idle_allowance_bytes, shelf_->peak_used_bytes));
  while (!shelf_->idle.empty() &&
         (shelf_->idle_bytes > allowed ||
          shelf_->idle.front().since + idle_lifetime < shelf_->created + shelf_->reused)) {
    free_oldest();
  }
}

void TexturePool::free_oldest() {
  const Texture texture = shelf_->idle.front().texture;
  shelf_->idle.pop_front();
  shelf_->idle_bytes -= texture.spec.bytes();
  shelf_->names.erase(texture.name);
  pipeline_.forget(texture.name);
  context_.functions().DeleteTextures(1, &texture.name);
}

Texture TexturePool::create(const TextureSpec& spec) {
  const gl::Functions& gl = context_.functions();
  const auto [internal, format, type] = gl_format(spec.encoding, spec.channels);
  const auto width = static_cast<GLsizei>(spec.size.width);
  const auto height = static_cast<GLsizei>(spec.size.height);
  const auto layers = static_cast<GLsizei>(spec.size.layers);
  const GLenum target = target_of(spec);
  Texture texture{.spec = spec};
  context_.claim_texture_units(1);
  context_.claim_transfers();
  gl.GenTextures(1, &texture.name);
  gl.ActiveTexture(GL_TEXTURE0);
  gl.BindTexture(target, texture.name);
  if (context_.features().immutable_textures) {
    layers > 1 ? gl.TexStorage3D(target, 1, internal, width, height, layers)
               : gl.TexStorage2D(target, 1, internal, width, height);
  } else if (layers > 1) {
    gl.TexImage3D(target, 0, static_cast<GLint>(internal), width, height, layers, 0, format, type, nullptr);
  } else {
    gl.TexImage2D(target, 0, static_cast<GLint>(internal), width, height, 0, format, type, nullptr);
  }
  // With the default filters a float or integer texture is incomplete, for image units and for a host it is
  // lent to.
  gl.TexParameteri(target, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl.TexParameteri(target, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  try {
    context_.check_errors("allocating a texture");
  } catch (const Error&) {
    gl.DeleteTextures(1, &texture.name);
    throw;
  }
  return texture;
}

void TexturePool::free_idle() {
  const std::lock_guard lock(shelf_->mutex);
  while (!shelf_->idle.empty()) free_oldest();
}

void TexturePool::free_all() {
  free_idle();
  const std::lock_guard lock(shelf_->mutex);
  for (const GLuint name : shelf_->names) context_.functions().DeleteTextures(1, &name);
  shelf_->names.clear();
  shelf_->used_bytes = 0;
}

void TexturePool::report(Statistics& statistics) const {
  const std::lock_guard lock(shelf_->mutex);
  statistics.textures_created = shelf_->created;
  statistics.textures_reused = shelf_->reused;
  statistics.used_texture_bytes = shelf_->used_bytes;
  statistics.idle_texture_bytes = shelf_->idle_bytes;
  statistics.peak_texture_bytes = shelf_->peak_bytes;
}

}  // namespace tessera::detail
