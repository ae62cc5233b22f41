#include "engine/run/pipeline_state.hpp"

#include <algorithm>
#include <numeric>

namespace tessera::detail {
namespace {

std::vector<GLenum> colour_attachments(int count) {
  std::vector<GLenum> names(count);
  std::iota(names.begin(), names.end(), GL_COLOR_ATTACHMENT0);
  return names;
}

}  // namespace

void PipelineState::create_objects() {
  if (sampler_ != 0) return;
  gl_.GenFramebuffers(1, &brief_framebuffer_);
  gl_.GenVertexArrays(1, &vertex_array_);
  gl_.GenSamplers(1, &sampler_);
  gl_.SamplerParameteri(sampler_, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl_.SamplerParameteri(sampler_, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  // With the default, an external or rectangle texture is incomplete.
  gl_.SamplerParameteri(sampler_, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
  gl_.SamplerParameteri(sampler_, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
}

void PipelineState::free_objects() {
  for (const auto& [attachments, framebuffer] : framebuffers_) gl_.DeleteFramebuffers(1, &framebuffer);
  framebuffers_.clear();
  gl_.DeleteFramebuffers(1, &brief_framebuffer_);
  gl_.DeleteVertexArrays(1, &vertex_array_);
  gl_.DeleteSamplers(1, &sampler_);
  has_brief_attachment_ = false;
}

void PipelineState::bind_input(int unit, GLenum target, GLuint texture) {
  if (unit >= units_with_sampler_) context_.claim_texture_units(unit + 1);
  for (; units_with_sampler_ <= unit; ++units_with_sampler_) gl_.BindSampler(units_with_sampler_, sampler_);
  gl_.ActiveTexture(GL_TEXTURE0 + unit);
  if (target != GL_TEXTURE_2D && target != GL_TEXTURE_2D_ARRAY) context_.claim_binding(unit, target);
  gl_.BindTexture(target, texture);
}

void PipelineState::attach(int index, const Attachment& attachment) {
  const GLenum point = GL_COLOR_ATTACHMENT0 + index;
  if (attachment.target == GL_TEXTURE_2D_ARRAY) {
    gl_.FramebufferTextureLayer(GL_FRAMEBUFFER, point, attachment.texture, 0, attachment.layer);
  } else {
    gl_.FramebufferTexture2D(GL_FRAMEBUFFER, point, attachment.target, attachment.texture, 0);
  }
}

void PipelineState::bind_targets(const std::vector<Attachment>& attachments) {
  context_.claim_framebuffers();
  const auto [entry, is_new] = framebuffers_.try_emplace(attachments);
  if (is_new) gl_.GenFramebuffers(1, &entry->second);
  gl_.BindFramebuffer(GL_FRAMEBUFFER, entry->second);
  if (!is_new) return;
  const auto count = static_cast<int>(attachments.size());
  for (int index = 0; index < count; ++index) attach(index, attachments[index]);
  gl_.DrawBuffers(count, colour_attachments(count).data());
}

void PipelineState::forget(GLuint texture) {
  std::erase_if(framebuffers_, [&](const auto& entry) {
    const bool holds_it = std::ranges::count(entry.first, texture, &Attachment::texture) > 0;
    if (holds_it) gl_.DeleteFramebuffers(1, &entry.second);
    return holds_it;
  });
}

void PipelineState::bind_briefly(const Attachment& attachment) {
  context_.claim_framebuffers();
  gl_.BindFramebuffer(GL_FRAMEBUFFER, brief_framebuffer_);
  attach(0, attachment);
  has_brief_attachment_ = attachment.texture != 0;
}

void PipelineState::invalidate(int count) {
  if (context_.profile().rules().renders_in_tiles && gl_.InvalidateFramebuffer != nullptr)
    gl_.InvalidateFramebuffer(GL_DRAW_FRAMEBUFFER, count, colour_attachments(count).data());
}

void PipelineState::aim_at(const Rect& area) {
  context_.claim_drawing();
  gl_.BindVertexArray(vertex_array_);
  gl_.Viewport(area.x, area.y, area.width, area.height);
  // Some drivers choose the tiles to load by the scissor box alone.
  if (context_.profile().rules().renders_in_tiles)
    context_.scissor({area.x, area.y, area.width, area.height});
}

void PipelineState::draw(const Rect& area) {
  aim_at(area);
  gl_.DrawArrays(GL_TRIANGLES, 0, 3);
}

void PipelineState::draw_over(const Rect& area, bool in_linear_light) {
  const bool switches_encoding = in_linear_light && context_.features().raw_srgb_writes;
  aim_at(area);
  context_.blend(GL_ONE_MINUS_SRC_ALPHA);
  if (switches_encoding) gl_.Enable(GL_FRAMEBUFFER_SRGB);
  gl_.DrawArrays(GL_TRIANGLES, 0, 3);
  if (switches_encoding) gl_.Disable(GL_FRAMEBUFFER_SRGB);
  context_.blend(GL_ZERO);
}

void PipelineState::add_points(const Rect& area, int first, int count) {
  aim_at(area);
  context_.claim_points();
  if (first == 0) gl_.ClearBufferfv(GL_COLOR, 0, std::array<GLfloat, 4>{}.data());
  context_.blend(GL_ONE);
  gl_.DrawArrays(GL_POINTS, first, count);
  context_.blend(GL_ZERO);
}

void PipelineState::end_call() {
  // A texture that is deleted while attached to an unbound framebuffer keeps its memory.
  if (has_brief_attachment_) bind_briefly({});
  units_with_sampler_ = 0;
}

}  // namespace tessera::detail
