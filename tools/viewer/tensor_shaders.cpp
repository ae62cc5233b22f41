#include "tools/viewer/tensor_shaders.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <glm/common.hpp>
#include <glm/ext/vector_float2.hpp>
#include <limits>

#include "tools/viewer/sources.hpp"

namespace tessera::viewer {
namespace {

using unstable::Encoding;

constexpr GLuint tensor_unit = 0;
constexpr GLuint address_unit = 1;

/// The size of the squarest texture with this many texels.
glm::ivec2 square_holding(std::int64_t texels) {
  const auto width = static_cast<std::int64_t>(std::ceil(std::sqrt(static_cast<double>(texels))));
  return {width, (texels + width - 1) / width};
}

void set_axes(GLint counts_uniform, GLint strides_uniform, std::span<const Addressing::Axis> axes) {
  if (axes.empty()) return;
  std::vector<glm::ivec3> counts;
  std::vector<glm::ivec3> strides;
  for (const Addressing::Axis& axis : axes) {
    counts.push_back(axis.counts);
    strides.push_back(axis.strides);
  }
  glUniform3iv(counts_uniform, static_cast<GLsizei>(axes.size()), &counts.front().x);
  glUniform3iv(strides_uniform, static_cast<GLsizei>(axes.size()), &strides.front().x);
}

void set_slicing(const Program& program, const Addressing& addressing, const Slicing& slicing) {
  std::vector<Addressing::Axis> shown;
  for (const int axis : {slicing.x_axis(), slicing.y_axis(), slicing.channel_axis()}) {
    shown.push_back(axis < 0 ? Addressing::Axis{} : addressing.axes[axis]);
  }
  set_axes(program["shown_counts"], program["shown_strides"], shown);
  glm::ivec3 offset(0);
  for (int axis = 0; axis < slicing.position.rank(); ++axis) {
    if (slicing.picks(axis)) offset += addressing.axes[axis].offset(static_cast<int>(slicing.position[axis]));
  }
  glUniform3iv(program["slice_offset"], 1, &offset.x);
}

void set_palette(const Program& program, const Palette& palette) {
  glUniform2f(program["range"], palette.low, palette.high);
  const auto& colours = stops(palette.map);
  glUniform3fv(program["stops"], colours.size(), &colours.front().x);
  glUniform1i(program["float16_storage"], palette.float16_storage);
  glUniform3fv(program["special_colours"], special_colours.size(), &special_colours.front().x);
  glUniform3fv(program["background"], 1, &canvas_colour.x);
  glUniform1f(program["opaque"], palette.opaque);
  glUniform1i(program["ground"], static_cast<GLint>(palette.ground));
  glUniform3fv(program["mask_colour"], 1, &mask_colour.x);
}

/// Runs the program that `begin` bound, and frees the unit for Dear ImGui.
void cover_target() {
  glDrawArrays(GL_TRIANGLES, 0, 3);
  glBindSampler(tensor_unit, 0);
}

}  // namespace

GpuTensor::GpuTensor(const Tensor& source)
    : tensor(source.eval()), texture(unstable::physical_texture(tensor).value()) {}

TensorShaders::TensorShaders() {
  glGenSamplers(1, &sampler_);
  glSamplerParameteri(sampler_, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
  glSamplerParameteri(sampler_, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
  glDisable(GL_DITHER);
}

TensorShaders::~TensorShaders() { glDeleteSamplers(1, &sampler_); }

const Program& TensorShaders::begin(const char* body, const GpuTensor& source) {
  const unstable::TextureLayout& layout = source.texture.layout;
  const bool integers = layout.encoding == Encoding::Int32 || layout.encoding == Encoding::Int64;
  const bool layered = source.texture.target == GL_TEXTURE_2D_ARRAY;
  const std::string head = fmt::format(
      "#version 300 es\n#define SAMPLER {}sampler2D{}\n#define INTEGER_SAMPLER {:d}\n#define LAYERED {:d}\n",
      integers ? "i" : "", layered ? "Array" : "", integers, layered);
  const Program& program = programs_.try_emplace({body, head}, head + sources::element + body).first->second;
  program.use();

  glActiveTexture(GL_TEXTURE0 + tensor_unit);
  glBindTexture(source.texture.target, source.texture.name);
  glBindSampler(tensor_unit, sampler_);
  glUniform1i(program["tensor"], tensor_unit);
  glUniform1i(program["holds_bytes"], layout.encoding == Encoding::Byte);
  glUniform1i(program["holds_words"], layout.encoding == Encoding::Word);
  glUniform1i(program["holds_longs"], layout.encoding == Encoding::Int64);
  glUniform1i(program["holds_integers"], !is_float(source.tensor.dtype()));

  const Addressing addressing(layout);
  glUniform1i(program["rank"], layout.shape.rank());
  set_axes(program["axis_counts"], program["axis_strides"], addressing.axes);
  glUniform2i(program["used_size"], addressing.width, addressing.height);
  glUniform1i(program["folds"], addressing.folds);
  glUniform1i(program["first_texel"], addressing.first_texel);
  return program;
}

void TensorShaders::draw(const GpuTensor& source, const Picture& picture, const Projection& projection,
                         const Palette& palette, const Texture& target) {
  const RenderScope scope(target);
  const Program& program = begin(sources::display, source);

  const glm::dvec2 whole = glm::floor(projection.corner);
  const glm::ivec2 corner_cell(whole);
  const glm::vec2 corner_fraction(projection.corner - whole);
  const glm::vec2 cell_pixels(projection.cell_pixels);
  glUniform2iv(program["corner_cell"], 1, &corner_cell.x);
  glUniform2fv(program["corner_fraction"], 1, &corner_fraction.x);
  glUniform2fv(program["cell_pixels"], 1, &cell_pixels.x);

  const Sheet& sheet = picture.sheet();
  glUniform2iv(program["tile_cells"], 1, &sheet.tile_cells.x);
  glUniform1i(program["tiles"], sheet.tiles);
  glUniform1i(program["tile_columns"], sheet.columns);
  glUniform1i(program["gap_cells"], sheet.gap_cells);

  glUniform1i(program["texel_cells"], picture.slicing() ? 0 : picture.texel_cells());
  glUniform1i(program["colours"], picture.colours());
  if (picture.slicing()) set_slicing(program, Addressing(source.texture.layout), *picture.slicing());
  set_palette(program, palette);
  cover_target();
}

std::vector<double> TensorShaders::probe(const GpuTensor& source, std::span<const Address> addresses) {
  std::vector<double> values = probe_words(source, addresses);
  if (source.texture.layout.encoding != Encoding::Int64) return values;
  std::vector<Address> greens(addresses.begin(), addresses.end());
  for (Address& address : greens) address.w = 1;
  const std::vector<double> high_words = probe_words(source, greens);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (addresses[i].w == 0) values[i] += (high_words[i] + (values[i] < 0 ? 1 : 0)) * 0x1p32;
  }
  return values;
}

std::vector<double> TensorShaders::probe_words(const GpuTensor& source, std::span<const Address> addresses) {
  if (addresses.empty()) return {};
  const glm::ivec2 size = square_holding(std::ssize(addresses));
  std::vector<Address> padded(addresses.begin(), addresses.end());
  padded.resize(static_cast<std::size_t>(size.x) * size.y, addresses.front());

  glActiveTexture(GL_TEXTURE0 + address_unit);
  const Texture target(GL_RGBA8, size);
  const Texture list(GL_RGBA32I, size);
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, size.x, size.y, GL_RGBA_INTEGER, GL_INT, padded.data());
  const RenderScope scope(target);
  glUniform1i(begin(sources::probe, source)["addresses"], address_unit);
  cover_target();

  Array words = scope.read();
  words.shape = {std::ssize(padded)};
  words.dtype = is_float(source.tensor.dtype()) ? DType::Float32 : DType::Int32;
  std::vector<double> values = words.values<double>();
  values.resize(addresses.size());
  return values;
}

Extremes TensorShaders::extremes(const GpuTensor& source) {
  const unstable::TextureLayout& layout = source.texture.layout;
  const std::int64_t texels = layout.size.width * layout.size.height * layout.size.layers;
  // llvmpipe ends a shader's loops after 65,535 steps, and a texel takes up to 14.
  const std::int64_t run = std::clamp<std::int64_t>(texels / 1024, 16, 2048);
  const glm::ivec2 size = square_holding((texels + run - 1) / run);
  const int channels = layout.packing.kind == unstable::Packing::Kind::Single ? 1 : 4;
  const Texture target(GL_RGBA32I, size);
  const RenderScope scope(target);
  const Program& program = begin(sources::extremes, source);
  glUniform1i(program["width_fragments"], size.x);
  glUniform1i(program["run_texels"], static_cast<GLint>(run));
  glUniform1i(program["texels"], static_cast<GLint>(texels));
  glUniform1i(program["texel_channels"], channels);
  glUniform1i(program["has_padding"], texels * channels != layout.shape.elements());
  cover_target();

  std::vector<glm::ivec4> runs(static_cast<std::size_t>(size.x) * size.y);
  glReadPixels(0, 0, size.x, size.y, GL_RGBA_INTEGER, GL_INT, runs.data());
  int least = std::numeric_limits<int>::max();
  int greatest = -least;
  std::int64_t nans = 0;
  for (const glm::ivec4& each : runs) {
    least = std::min(least, each.x);
    greatest = std::max(greatest, each.y);
    nans += each.z;
  }
  // With no number at all, both keys are those of a NaN.
  const auto value_of = [](int key) {
    return key < 0 ? -std::bit_cast<float>(-key) : std::bit_cast<float>(key);
  };
  return {value_of(least), value_of(greatest), nans};
}

Tensor TensorShaders::flatten(const GpuTensor& source, const Engine& engine) {
  const std::int64_t elements = source.tensor.shape().elements();
  const glm::ivec2 size = square_holding(elements / 4 + 1);
  const Texture target(GL_RGBA32F, size);
  {
    const RenderScope scope(target);
    const Program& program = begin(sources::flatten, source);
    glUniform1i(program["width_texels"], size.x);
    glUniform1i(program["elements"], static_cast<GLint>(elements));
    cover_target();
  }
  return engine.snapshot(
      {.name = target.name(), .width = size.x, .height = size.y, .format = PixelFormat::Rgba32F});
}

}  // namespace tessera::viewer
