#include "engine/run/rehearsal.hpp"

#include <deque>

#include "engine/run/host_queries.hpp"

namespace tessera::detail {
namespace {

/// A texture such as the host will give. A driver's code may depend on its size too.
class StandIn {
 public:
  StandIn(Gpu& gpu, const Shape& picture, PixelFormat format) : gl_(gpu.gl) {
    gl_.GenTextures(1, &name_);
    gpu.pipeline.bind_input(0, GL_TEXTURE_2D, name_);
    gl_.TexStorage2D(GL_TEXTURE_2D, 1,
                     format == PixelFormat::Depth ? GL_DEPTH_COMPONENT24 : internal_format(format),
                     static_cast<GLsizei>(picture[1]), static_cast<GLsizei>(picture[0]));
    exists_ = gl_.GetError() == GL_NO_ERROR;
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() { gl_.DeleteTextures(1, &name_); }

  [[nodiscard]] GLuint name() const { return name_; }
  /// A device need not have every format. A run says so, once the host has given its own.
  [[nodiscard]] bool exists() const { return exists_; }

 private:
  const gl::Functions& gl_;
  GLuint name_ = 0;
  bool exists_ = false;
};

}  // namespace

void rehearse(Gpu& gpu, const KernelGraph& graph, Step step, const StepPrograms& programs, Frame frame) {
  gpu.context->check_errors("preparing a plan");
  std::deque<StandIn> stand_ins;
  const auto stand_in = [&](const Shape& picture, PixelFormat format) {
    const bool exists =
        gpu.context->features().immutable_textures && stand_ins.emplace_back(gpu, picture, format).exists();
    return exists ? stand_ins.back().name() : 0;
  };
  for (const Binding& binding : step.bindings) {
    if (!binding.placeholder) continue;
    const Vertex& input = graph.vertices[*binding.placeholder];
    CheckedSource& source = frame.arguments.emplace_back(BoundArgument{*binding.placeholder}).source;
    if (input.placeholder != Placeholder::Kind::Image) continue;
    if (input.sampler == glsl::Sampler::Plain) source = {stand_in(input.shape, input.format), GL_TEXTURE_2D};
    if (source.texture == 0) return;
  }
  if (step.drawing) {
    const PixelFormat format = graph.drawings[*step.drawing].style.format;
    CheckedTarget target{.texture = stand_in({1, 1}, format), .visible = {0, 0, 1, 1}};
    if (target.texture == 0) return;
    gpu.pipeline.bind_briefly({target.texture});
    if (gpu.gl.CheckFramebufferStatus(GL_DRAW_FRAMEBUFFER) != GL_FRAMEBUFFER_COMPLETE) return;
    frame.targets.resize(graph.drawings.size());
    frame.targets[*step.drawing] = target;
    // Which of the two programs a run takes depends on its target.
    if (step.wants_compute) execute(gpu, step, programs, frame);
    if (step.wants_compute) frame.targets[*step.drawing].image_format = internal_format(format);
  }
  const std::vector<std::int32_t> turns(graph.loops.size());
  frame.turns = turns;
  step.pass.is_sliced = true;
  step.budget = 0;
  std::int64_t slice = 0;
  Allowance one_slice{0};
  execute(gpu, step, programs, frame, slice, one_slice);
}

}  // namespace tessera::detail
