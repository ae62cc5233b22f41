#include "engine/run/runner.hpp"

#include <algorithm>

#include "tex_util/arithmetic.hpp"

namespace tessera::detail {
namespace {

using Words = std::vector<std::int32_t>;

void set_words(Gpu& gpu, const gl::Program& program, const Words& words) {
  if (program.words_location < 0) return;
  gpu.gl.Uniform4iv(program.words_location, static_cast<GLsizei>(words.size() / 4), words.data());
}

void bind_image(Gpu& gpu, int unit, const Texture& texture, GLenum access) {
  gpu.context->claim_image_units(unit + 1);
  gpu.gl.BindImageTexture(unit, texture.name, 0, texture.spec.size.layers > 1 ? GL_TRUE : GL_FALSE, 0, access,
                          gl_format(texture.spec.encoding, texture.spec.channels).internal);
}

/// Binds the textures that a step reads, and returns its uniform words.
Words bind_sources(Gpu& gpu, const Step& step, const glsl::Shader& shader, const Frame& frame) {
  const bool in_dispatch = shader.text.stage == glsl::ShaderStage::Compute;
  Words words = shader.words;
  int unit = 0;
  for (std::size_t source = 0; source < step.bindings.size(); ++source) {
    const Binding& binding = step.bindings[source];
    const auto first_word = words.begin() + shader.source_words[source];
    if (binding.buffer) {
      const Texture& texture = frame.texture_of(*binding.buffer);
      if (const std::optional<int> image_unit = step.pass.sources[source].image_unit) {
        gpu.barriers.will_read(texture.hazards, GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
        bind_image(gpu, *image_unit, texture, GL_READ_ONLY);
      } else {
        gpu.barriers.will_read(texture.hazards, GL_TEXTURE_FETCH_BARRIER_BIT, in_dispatch);
        gpu.pipeline.bind_input(unit++, target_of(texture.spec), texture.name);
      }
    } else if (binding.placeholder) {
      const auto argument = std::ranges::find(frame.arguments, *binding.placeholder, &BoundArgument::vertex);
      std::ranges::copy(argument->words, first_word);
      if (argument->texture == 0) continue;
      gpu.barriers.will_read(gpu.barriers.host_textures(), GL_TEXTURE_FETCH_BARRIER_BIT, in_dispatch);
      gpu.pipeline.bind_input(unit++, GL_TEXTURE_2D, argument->texture);
    } else {
      std::ranges::copy(binding.words, first_word);
    }
  }
  return words;
}

void dispatch(Gpu& gpu, const std::array<std::int64_t, 3>& groups) {
  issue(gpu.gl, gpu.barriers.take());
  gpu.gl.DispatchCompute(static_cast<GLuint>(groups[0]), static_cast<GLuint>(groups[1]),
                         static_cast<GLuint>(groups[2]));
}

void dispatch_outputs(Gpu& gpu, const Step& step, const ShaderProgram& program, const Frame& frame,
                      const Words& words) {
  for (int unit = 0; unit < std::ssize(step.outputs); ++unit) {
    const Texture& texture = frame.texture_of(step.outputs[unit]);
    gpu.barriers.will_write(texture.hazards, GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    bind_image(gpu, unit, texture, GL_WRITE_ONLY);
  }
  set_words(gpu, *program.program, words);
  dispatch(gpu, program.shader->groups);
}

void draw_outputs(Gpu& gpu, const Step& step, const ShaderProgram& program, const Frame& frame,
                  Words& words) {
  for (const int output : step.outputs)
    gpu.barriers.will_write(frame.texture_of(output).hazards, GL_FRAMEBUFFER_BARRIER_BIT);
  issue(gpu.gl, gpu.barriers.take());
  const TextureLayout& layout = step.pass.outputs.front();
  const auto planes = static_cast<int>(layout.planes.elements());
  for (int layer = 0; layer < layout.size.layers; layer += planes) {
    std::vector<Attachment> attachments;
    for (const int output : step.outputs) {
      const Texture& texture = frame.texture_of(output);
      for (int plane = 0; plane < planes; ++plane)
        attachments.push_back({texture.name, target_of(texture.spec), layer + plane});
    }
    gpu.pipeline.attach(attachments);
    if (const auto word = program.shader->layer_word) words[*word] = layer;
    set_words(gpu, *program.program, words);
    gpu.pipeline.draw(0, 0, static_cast<int>(layout.size.width), static_cast<int>(layout.size.height));
  }
}

void write_target(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame,
                  const CheckedTarget& target) {
  const Rect& area = target.visible;
  if (area.width == 0 || area.height == 0) return;
  const bool computes = step.wants_compute && target.image_format != 0;
  const auto& [shader, program] = computes ? programs.compute : programs.usual;
  gpu.gl.UseProgram(program->name);
  Words words = bind_sources(gpu, step, *shader, frame);
  std::ranges::copy(target.words, words.begin() + shader->surface_words);
  set_words(gpu, *program, words);
  if (computes) {
    gpu.context->claim_image_units(1);
    gpu.gl.BindImageTexture(0, target.texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, target.image_format);
    gpu.barriers.will_write(gpu.barriers.host_textures(), GL_SHADER_IMAGE_ACCESS_BARRIER_BIT);
    return dispatch(gpu, {ceil_div(area.width, glsl::surface_group[0]),
                          ceil_div(area.height, glsl::surface_group[1]), 1});
  }
  gpu.barriers.will_write(gpu.barriers.host_textures(), GL_FRAMEBUFFER_BARRIER_BIT);
  issue(gpu.gl, gpu.barriers.take());
  if (target.framebuffer) {
    gpu.gl.BindFramebuffer(GL_DRAW_FRAMEBUFFER, *target.framebuffer);
  } else {
    gpu.pipeline.attach(std::array{Attachment{target.texture}});
  }
  // A draw leaves undefined values in the draw buffers that its shader does not write.
  const auto buffer_count = static_cast<GLsizei>(target.draw_buffers.size());
  if (buffer_count > 1) gpu.gl.DrawBuffers(1, target.draw_buffers.data());
  gpu.pipeline.draw(area.x, area.y, area.width, area.height);
  if (buffer_count > 1) gpu.gl.DrawBuffers(buffer_count, target.draw_buffers.data());
}

}  // namespace

StepPrograms request_programs(Gpu& gpu, const Step& step) {
  StepPrograms programs{gpu.shaders.request(step.pass, gpu.programs)};
  if (step.wants_compute) programs.compute = gpu.shaders.request(step.as_compute(), gpu.programs);
  return programs;
}

bool are_ready(Gpu& gpu, const StepPrograms& programs) {
  return gpu.programs.is_ready(*programs.usual.program) &&
         (!programs.compute.program || gpu.programs.is_ready(*programs.compute.program));
}

void finish(Gpu& gpu, const StepPrograms& programs) {
  for (gl::Program* program : {programs.usual.program.get(), programs.compute.program.get()}) {
    if (program != nullptr && !program->is_finished) gpu.programs.finish(*program);
  }
}

void execute(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame) {
  ++gpu.passes;
  if (step.drawing) return write_target(gpu, step, programs, frame, frame.targets[*step.drawing]);
  gpu.gl.UseProgram(programs.usual.program->name);
  Words words = bind_sources(gpu, step, *programs.usual.shader, frame);
  if (step.pass.schedule.stage == glsl::ShaderStage::Compute) {
    dispatch_outputs(gpu, step, programs.usual, frame, words);
  } else {
    draw_outputs(gpu, step, programs.usual, frame, words);
  }
}

}  // namespace tessera::detail
