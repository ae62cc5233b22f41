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
      const auto& [texture, target, given_words] = argument->source;
      std::ranges::copy(given_words, first_word);
      if (texture == 0) continue;
      gpu.barriers.will_read(gpu.barriers.host_textures(), GL_TEXTURE_FETCH_BARRIER_BIT, in_dispatch);
      gpu.pipeline.bind_input(unit++, target, texture);
    } else if (binding.turn_of) {
      *first_word = frame.turns[*binding.turn_of];
    } else {
      std::ranges::copy(binding.words, first_word);
    }
  }
  return words;
}

/// Keeps the work between two flushes within the budget, since a watchdog times all that was sent together.
void pace(Gpu& gpu, double work, double budget) {
  if (gpu.unflushed_work > 0 && gpu.unflushed_work + work > budget) flush(gpu);
  gpu.unflushed_work += work;
}

void dispatch(Gpu& gpu, const Slices::Triple& groups) {
  gpu.gl.DispatchCompute(static_cast<GLuint>(groups[0]), static_cast<GLuint>(groups[1]),
                         static_cast<GLuint>(groups[2]));
}

Rect rect_of(const Slices::Box& box) {
  return {static_cast<int>(box.first[0]), static_cast<int>(box.first[1]), static_cast<int>(box.size[0]),
          static_cast<int>(box.size[1])};
}

/// Of the draws whose first plane is this layer.
std::vector<Attachment> attachments_of(const Step& step, const Frame& frame, int layer) {
  std::vector<Attachment> attachments;
  for (const int output : step.outputs) {
    const Texture& texture = frame.texture_of(output);
    for (int plane = 0; plane < step.pass.outputs.front().planes.elements(); ++plane)
      attachments.push_back({texture.name, target_of(texture.spec), layer + plane});
  }
  return attachments;
}

/// Binds all that the slices of a step share, and returns its uniform words.
Words bind_step(Gpu& gpu, const Step& step, const ShaderProgram& program, const Frame& frame) {
  gpu.gl.UseProgram(program.program->name);
  Words words = bind_sources(gpu, step, *program.shader, frame);
  const bool computes = step.pass.schedule.stage == glsl::ShaderStage::Compute;
  for (int unit = 0; unit < std::ssize(step.outputs); ++unit) {
    const Texture& texture = frame.texture_of(step.outputs[unit]);
    gpu.barriers.will_write(texture.hazards,
                            computes ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT : GL_FRAMEBUFFER_BARRIER_BIT);
    if (computes) bind_image(gpu, unit, texture, GL_WRITE_ONLY);
  }
  issue(gpu.gl, gpu.barriers.take());
  return words;
}

void run_slice(Gpu& gpu, const Step& step, const ShaderProgram& program, const Frame& frame, Words& words,
               const Slices::Box& box) {
  const glsl::Shader& shader = *program.shader;
  if (step.pass.schedule.stage == glsl::ShaderStage::Compute) {
    for (int axis = 0; axis < 3 && shader.slice_words; ++axis)
      words[*shader.slice_words + axis] = static_cast<std::int32_t>(box.first.at(axis));
    set_words(gpu, *program.program, words);
    return dispatch(gpu, box.size);
  }
  const auto layer = static_cast<int>(box.first[2]);
  const std::vector<Attachment> attachments = attachments_of(step, frame, layer);
  gpu.pipeline.bind_targets(attachments);
  if (box.first[0] == 0 && box.first[1] == 0 && !step.stacks)
    gpu.pipeline.invalidate(static_cast<int>(attachments.size()));
  if (shader.layer_word) words[*shader.layer_word] = layer;
  set_words(gpu, *program.program, words);
  const Rect area = rect_of(box);
  if (step.pass.schedule.stage == glsl::ShaderStage::Fragment) return gpu.pipeline.draw(area);
  const TextureSize& size = step.pass.outputs.front().size;
  gpu.pipeline.add_points(rect_of({{}, {size.width, size.height, 1}}), area.x, area.width);
}

/// The turn's part of a stack is a run of texels, which may start and end in the middle of a row.
void draw_turn(Gpu& gpu, const Step& step, const ShaderProgram& program, const Frame& frame) {
  const TextureLayout& layout = step.pass.outputs.front();
  const auto [width, height, layers] = layout.size;
  const std::int64_t count = layout.grid().elements() / layout.shape[0];
  const std::int64_t end = (frame.turns[step.loop] + 1) * count;
  pace(gpu, step.work(), step.flush_budget);
  Words words = bind_step(gpu, step, program, frame);
  for (std::int64_t texel = end - count; texel < end;) {
    const std::int64_t x = texel % width;
    const std::int64_t y = texel / width % height;
    const std::int64_t across = std::min(width - x, end - texel);
    const std::int64_t down = across == width ? std::min(height - y, (end - texel) / width) : 1;
    run_slice(gpu, step, program, frame, words, {{x, y, texel / width / height}, {across, down, 1}});
    texel += across * down;
  }
}

void bind_target(Gpu& gpu, const CheckedTarget& target, bool computes) {
  gpu.barriers.will_write(gpu.barriers.host_textures(),
                          computes ? GL_SHADER_IMAGE_ACCESS_BARRIER_BIT : GL_FRAMEBUFFER_BARRIER_BIT);
  issue(gpu.gl, gpu.barriers.take());
  if (computes) {
    gpu.context->claim_image_units(1);
    gpu.gl.BindImageTexture(0, target.texture, 0, GL_FALSE, 0, GL_WRITE_ONLY, target.image_format);
  } else if (target.framebuffer) {
    gpu.gl.BindFramebuffer(GL_DRAW_FRAMEBUFFER, *target.framebuffer);
  } else {
    gpu.pipeline.bind_briefly({target.texture, target.target});
    if (target.is_covered) gpu.pipeline.invalidate(1);
  }
}

void write_target(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame,
                  const CheckedTarget& target) {
  if (target.visible.width == 0 || target.visible.height == 0) return;
  const bool computes = step.wants_compute && target.image_format != 0;
  const auto& [shader, program] = computes ? programs.compute : programs.usual;
  gpu.gl.UseProgram(program->name);
  Words words = bind_sources(gpu, step, *shader, frame);
  bind_target(gpu, target, computes);
  // A draw leaves undefined values in the draw buffers that its shader does not write.
  const auto buffer_count = static_cast<GLsizei>(target.draw_buffers.size());
  if (buffer_count > 1) gpu.gl.DrawBuffers(1, target.draw_buffers.data());
  const auto edges = std::ranges::copy(target.mapping, words.begin() + shader->surface_words).out;
  const Slices slices = step.slices(target.visible.width, target.visible.height);
  for (std::int64_t slice = 0; slice < slices.count(); ++slice) {
    Rect area = rect_of(slices[slice]);
    area.x += target.visible.x;
    area.y += target.visible.y;
    std::ranges::copy(std::array{area.x, area.y, area.x + area.width, area.y + area.height}, edges);
    pace(gpu, slices.work(slices[slice]), step.flush_budget);
    set_words(gpu, *program, words);
    if (computes) {
      const auto [across, down] = step.pass.schedule.tile;
      dispatch(gpu, {ceil_div(area.width, across), ceil_div(area.height, down), 1});
    } else if (step.pass.surface->blends) {
      gpu.pipeline.draw_over(area, step.pass.surface->encodes_srgb);
    } else {
      gpu.pipeline.draw(area);
    }
  }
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

void make_framebuffers(Gpu& gpu, const Step& step, const Frame& frame) {
  if (step.drawing || step.pass.schedule.stage == glsl::ShaderStage::Compute) return;
  const TextureLayout& layout = step.pass.outputs.front();
  for (int layer = 0; layer < layout.size.layers / layout.planes.elements(); ++layer)
    gpu.pipeline.bind_targets(attachments_of(step, frame, layer));
}

bool execute(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame,
             std::int64_t& slice, Allowance& allowance) {
  std::optional<Words> words;
  if (step.drawing) {
    write_target(gpu, step, programs, frame, frame.targets[*step.drawing]);
  } else if (step.stacks) {
    draw_turn(gpu, step, programs.usual, frame);
  } else {
    for (const Slices slices = step.slices(*programs.usual.shader); slice < slices.count(); ++slice) {
      const double work = std::min(step.work(), slices.work(slices[slice]));
      if (!allowance.is_unused && work > allowance.left) return false;
      allowance = {allowance.left - work, false};
      pace(gpu, work, step.flush_budget);
      if (!words) words = bind_step(gpu, step, programs.usual, frame);
      run_slice(gpu, step, programs.usual, frame, *words, slices[slice]);
    }
  }
  ++gpu.passes;
  return true;
}

void execute(Gpu& gpu, const Step& step, const StepPrograms& programs, const Frame& frame) {
  std::int64_t slice = 0;
  Allowance all;
  execute(gpu, step, programs, frame, slice, all);
}

bool read_condition(Gpu& gpu, const Storage& condition) {
  std::byte truth{};
  gpu.transfers.download(condition, DType::Boolean, std::span(&truth, 1));
  return truth != std::byte{0};
}

void flush(Gpu& gpu) {
  gpu.gl.Flush();
  gpu.unflushed_work = 0;
}

}  // namespace tessera::detail
