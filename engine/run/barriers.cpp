#include "engine/run/barriers.hpp"

#include <algorithm>
#include <utility>

namespace tessera::detail {

void Barriers::await(std::uint64_t command, GLbitfield how) {
  const auto kind = static_cast<std::size_t>(std::ranges::find(kinds, how) - kinds.begin());
  if (command > awaited_.at(kind)) needed_ |= how;
}

void Barriers::will_read(Hazards& texture, GLbitfield how, bool in_dispatch) {
  await(texture.stored, how);
  texture.used = command_;
  if (in_dispatch || how == GL_SHADER_IMAGE_ACCESS_BARRIER_BIT) texture.unordered = command_;
}

void Barriers::will_write(Hazards& texture, GLbitfield how) {
  if (how == GL_SHADER_IMAGE_ACCESS_BARRIER_BIT) {
    // A store can overtake any earlier use, such as a draw that still reads a recycled texture.
    await(std::max(texture.used, last_host_use_), how);
    texture.stored = texture.unordered = last_store_ = command_;
  } else {
    await(texture.unordered, how);
  }
  texture.used = command_;
}

GLbitfield Barriers::take() {
  // The wait is what costs, so one that is due for shaders covers both of their kinds of access.
  constexpr GLbitfield of_shaders = GL_TEXTURE_FETCH_BARRIER_BIT | GL_SHADER_IMAGE_ACCESS_BARRIER_BIT;
  if ((needed_ & of_shaders) != 0) needed_ |= of_shaders;
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    if ((needed_ & kinds.at(kind)) != 0) awaited_.at(kind) = command_ - 1;
  }
  ++command_;
  return std::exchange(needed_, 0);
}

GLbitfield Barriers::take_all() {
  for (const GLbitfield how : kinds) await(last_store_, how);
  return take();
}

}  // namespace tessera::detail
