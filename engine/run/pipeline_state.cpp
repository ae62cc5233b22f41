#include "engine/run/pipeline_state.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace tessera::detail {

void PipelineState::create_objects() {
  if (sampler_ != 0) return;
  gl_.GenFramebuffers(1, &framebuffer_);
  gl_.GenVertexArrays(1, &vertex_array_);
  gl_.GenSamplers(1, &sampler_);
  gl_.SamplerParameteri(sampler_, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  gl_.SamplerParameteri(sampler_, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
}

void PipelineState::free_objects() {
  gl_.DeleteFramebuffers(1, &framebuffer_);
  gl_.DeleteVertexArrays(1, &vertex_array_);
  gl_.DeleteSamplers(1, &sampler_);
  attachment_count_ = 0;
}

void PipelineState::bind_input(int unit, GLenum target, GLuint texture) {
  if (unit >= units_with_sampler_) context_.claim_texture_units(unit + 1);
  for (; units_with_sampler_ <= unit; ++units_with_sampler_) gl_.BindSampler(units_with_sampler_, sampler_);
  gl_.ActiveTexture(GL_TEXTURE0 + unit);
  gl_.BindTexture(target, texture);
}

void PipelineState::attach(std::span<const Attachment> attachments) {
  context_.claim_framebuffers();
  gl_.BindFramebuffer(GL_FRAMEBUFFER, framebuffer_);
  const auto count = static_cast<int>(attachments.size());
  for (int i = 0; i < std::max(count, attachment_count_); ++i) {
    const Attachment attachment = i < count ? attachments[i] : Attachment{};
    if (attachment.target == GL_TEXTURE_2D) {
      gl_.FramebufferTexture2D(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + i, GL_TEXTURE_2D, attachment.texture,
                               0);
    } else {
      gl_.FramebufferTextureLayer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0 + i, attachment.texture, 0,
                                  attachment.layer);
    }
  }
  attachment_count_ = count;
  if (count > 0 && count != draw_buffer_count_) {
    std::vector<GLenum> buffers(count);
    std::iota(buffers.begin(), buffers.end(), GL_COLOR_ATTACHMENT0);
    gl_.DrawBuffers(count, buffers.data());
    draw_buffer_count_ = count;
  }
}

void PipelineState::draw(int x, int y, int width, int height) {
  context_.claim_drawing();
  gl_.BindVertexArray(vertex_array_);
  gl_.Viewport(x, y, width, height);
  gl_.DrawArrays(GL_TRIANGLES, 0, 3);
}

void PipelineState::end_call() {
  // A texture that is deleted while attached to an unbound framebuffer keeps its memory.
  if (attachment_count_ > 0) attach({});
  units_with_sampler_ = 0;
}

}  // namespace tessera::detail
