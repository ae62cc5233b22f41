#include "engine/run/one_off_run.hpp"

#include <algorithm>

namespace tessera::detail {

OneOffRun::OneOffRun(Gpu& gpu, const LoweredGraph& lowered, const Steps& steps, std::vector<int> chosen,
                     const std::vector<int>& held)
    : lowered_(lowered),
      steps_(steps),
      chosen_(std::move(chosen)),
      cursor_(steps, chosen_),
      textures_(steps.buffers.size()) {
  const std::vector<std::size_t> until = repeated_until(steps, chosen_);
  std::vector<std::size_t> last_use(steps.buffers.size());
  for (std::size_t position = 0; position < chosen_.size(); ++position) {
    for (const int buffer : steps.buffers_of(steps.steps[chosen_[position]]))
      last_use[buffer] = until[position];
  }
  // A variable that no step reads is still traded, and may be a condition.
  for (const Loop& loop : steps.loops) {
    for (const auto& [present, next] : loop.variables)
      last_use[present] = std::max(last_use[present], last_use[next]);
  }
  for (const int buffer : held) held_.push_back(steps.buffers[buffer].base);
  for (const Buffer& buffer : steps.buffers) {
    if (buffer.is_kept) held_.push_back(buffer.base);
  }
  for (const int buffer : held_) last_use[buffer] = chosen_.size();
  by_last_use_.reserve(last_use.size());
  for (int buffer = 0; buffer < std::ssize(last_use); ++buffer)
    by_last_use_.emplace_back(last_use[buffer], buffer);
  std::ranges::sort(by_last_use_, std::greater{});

  std::vector<bool> is_counted(steps.buffers.size());
  std::vector<std::uint64_t> freed_after(chosen_.size() + 1);
  std::uint64_t bytes = 0;
  std::uint64_t peak_bytes = 0;
  for (std::size_t position = 0; position <= chosen_.size(); ++position) {
    for (const int buffer :
         position < chosen_.size() ? steps.buffers_of(steps.steps[chosen_[position]]) : held_) {
      if (is_counted[buffer] || steps.buffers[buffer].origin == Buffer::Origin::Stored) continue;
      is_counted[buffer] = true;
      bytes += steps.buffers[buffer].layout.bytes();
      freed_after[last_use[buffer]] += steps.buffers[buffer].layout.bytes();
    }
    peak_bytes = std::max(peak_bytes, bytes);
    bytes -= freed_after[position];
  }
  gpu.pool.require_room(peak_bytes);
}

void OneOffRun::provide(Gpu& gpu, int buffer) {
  const Buffer& described = steps_.buffers[buffer];
  if (textures_[buffer]) return;
  // What was to be uploaded may be stored by now, if another plan has been prepared since this one was made.
  if (described.origin == Buffer::Origin::Stored || described.origin == Buffer::Origin::Uploaded) {
    textures_[buffer] = lowered_.nodes[described.vertex]->texture_in(described.layout);
    if (textures_[buffer]) return;
  }
  auto texture = gpu.pool.acquire(TextureSpec::of(described.layout));
  if (described.origin == Buffer::Origin::Uploaded)
    gpu.transfers.upload(*lowered_.graph.vertices[described.vertex].values, *texture, described.layout);
  textures_[buffer] = std::move(texture);
}

bool OneOffRun::upload_ahead(Gpu& gpu) {
  while (held_visited_ < held_.size()) {
    const int buffer = held_[held_visited_++];
    if (steps_.buffers[buffer].origin != Buffer::Origin::Uploaded || textures_[buffer]) continue;
    provide(gpu, buffer);
    return true;
  }
  return false;
}

bool OneOffRun::advance(Gpu& gpu, const std::vector<StepPrograms>& programs, Frame frame) {
  const bool has_step =
      cursor_.settle({[&](int buffer) { return read_condition(gpu, storage(buffer)); },
                      [&](int buffer, int other) { std::swap(textures_[buffer], textures_[other]); }});
  for (; !by_last_use_.empty() && by_last_use_.back().first < cursor_.position(); by_last_use_.pop_back())
    textures_[by_last_use_.back().second].reset();
  if (!has_step) return false;
  const int index = chosen_[cursor_.position()];
  const Step& step = steps_.steps[index];
  finish(gpu, programs[index]);
  for (const int buffer : steps_.buffers_of(step)) provide(gpu, buffer);
  frame.texture_of = [&](int buffer) -> const Texture& { return *textures_[steps_.buffers[buffer].base]; };
  frame.turns = cursor_.turns();
  execute(gpu, step, programs[index], frame);
  cursor_.leave_step();
  return true;
}

void OneOffRun::complete(Gpu& gpu, const std::vector<StepPrograms>& programs, const Frame& frame) {
  while (advance(gpu, programs, frame)) {
  }
  for (const int buffer : held_) provide(gpu, buffer);
  // A node must never take over a texture that a failed pass has left unwritten.
  gpu.context->check_errors("running a pass");
  for (int buffer = 0; buffer < std::ssize(steps_.buffers); ++buffer) {
    const Buffer& described = steps_.buffers[buffer];
    if (!described.is_kept) continue;
    Node& node = *lowered_.nodes[described.vertex];
    if (auto earlier = node.texture_in(described.layout)) {
      if (described.base == buffer) textures_[buffer] = std::move(earlier);
    } else {
      node.keep(storage(buffer));
    }
  }
  for (const auto& [vertex, node] : lowered_.replaced) {
    for (const Storage& kept : lowered_.nodes[vertex]->storages) {
      if (!node->texture_in(kept.layout)) node->keep(kept);
    }
  }
}

Storage OneOffRun::storage(int buffer) const {
  return {textures_[steps_.buffers[buffer].base], steps_.buffers[buffer].layout};
}

}  // namespace tessera::detail
