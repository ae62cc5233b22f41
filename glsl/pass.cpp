#include "glsl/pass.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <limits>

#include "glsl/evaluator.hpp"
#include "glsl/launch.hpp"
#include "glsl/points.hpp"
#include "glsl/surface.hpp"

namespace tessera::glsl {
namespace {

std::string version_header(Dialect dialect, bool has_images, bool has_external_texture = false) {
  if (dialect == Dialect::Desktop) return has_images ? "#version 430\n" : "#version 330\n";
  return fmt::format("#version {} es\n{}precision highp float;\nprecision highp int;\n",
                     has_images ? 310 : 300,
                     has_external_texture ? "#extension GL_OES_EGL_image_external_essl3 : require\n" : "");
}

struct Texel {
  Index first;  ///< The element in its red channel.
  std::array<Value, 4> lanes{0, 0, 0, 0};
};

/// Sorts a block's values into the texels of a layout. They come out in the order of its planes.
std::map<std::int64_t, Texel> gather_texels(const Block& block, const TextureLayout& layout,
                                            std::span<const Value> values) {
  const int rank = layout.shape.rank();
  std::map<std::int64_t, Texel> texels;
  for (std::size_t element = 0; element < values.size(); ++element) {
    std::size_t rest = element;
    std::int64_t number = 0;
    std::int64_t stride = 1;
    std::size_t lane = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      const std::size_t count = block.along[axis].size();
      const std::size_t lanes = layout.packing.lanes(axis, rank);
      number += static_cast<std::int64_t>(rest % count / lanes) * stride;
      stride *= std::max(layout.planes[axis], static_cast<std::int64_t>((count + lanes - 1) / lanes));
      lane += rest % count % lanes * layout.packing.lane_stride(axis, rank);
      rest /= count;
    }
    if (lane == 0) texels[number].first = block.elements[element];
    texels[number].lanes.at(lane) = values[element];
  }
  return texels;
}

void write_fragments(Builder& builder, int output, const TextureLayout& layout,
                     const std::map<std::int64_t, Texel>& texels, bool stores_no_inf) {
  const std::int64_t planes = layout.planes.elements();
  for (std::int64_t plane = 0; plane < planes; ++plane) {
    const std::int64_t location = output * planes + plane;
    builder.declare(
        fmt::format("layout(location = {0}) out {1} output{0};", location, texel_type(layout.encoding)));
    const auto texel = texels.find(plane);
    const TexelExpression value = encode_texel(
        layout.encoding, texel == texels.end() ? Texel{}.lanes : texel->second.lanes, stores_no_inf);
    builder.statement(fmt::format("output{} = {};", location, value.pattern), value.arguments);
  }
}

/// The test is made even where this shape divides evenly into blocks, so that others share the program.
Value starts_inside(Builder& builder, const Block& block, const Index& first, const TextureLayout& layout) {
  if (builder.has_literal_sizes() || block.schedule.group.rank() > 0) return inside(first, layout.shape);
  Value is_inside = true;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    const bool leads = (first[axis] - block.along[axis].front()).constant() == 0;
    if (!leads) is_inside = is_inside && to_value(first[axis]) < builder.size(layout.shape[axis]);
  }
  return is_inside;
}

void store_texels(Builder& builder, int output, const TextureLayout& layout, const Launch& where,
                  const std::map<std::int64_t, Texel>& texels) {
  const bool layered = layout.size.layers > 1;
  builder.declare(output_image(output, layout.encoding, layout.channels, layered));
  for (const auto& [number, texel] : texels) {
    TexelExpression value = encode_texel(layout.encoding, texel.lanes, false);
    Value wanted = where.stores;
    if (where.texel) {
      value.arguments.insert(value.arguments.end(), where.texel->begin(), where.texel->end());
    } else {
      const TexelCoords at = texel_of(layout, texel.first);
      value.arguments.insert(value.arguments.end(), {to_value(at.x), to_value(at.y), to_value(at.layer)});
      wanted = wanted && starts_inside(builder, where.block, texel.first, layout);
    }
    value.arguments.push_back(wanted);
    const bool always = wanted.is_constant() && wanted.integer() != 0;
    builder.statement(fmt::format("{}imageStore(image{}, {}, {});", always ? "" : "if ({7}) ", output,
                                  layered ? "ivec3({4}, {5}, {6})" : "ivec2({4}, {5})", value.pattern),
                      value.arguments);
  }
}

void write_block(Builder& builder, const Pass& pass, const Launch& where, const Values& values) {
  const std::size_t count = where.block.elements.size();
  for (int output = 0; output < std::ssize(pass.outputs); ++output) {
    const TextureLayout& layout = pass.outputs[output];
    const auto texels = gather_texels(where.block, layout,
                                      std::span(values).subspan((pass.first_output + output) * count, count));
    if (pass.schedule.stage == ShaderStage::Fragment) {
      write_fragments(builder, output, layout, texels, pass.stores_no_inf);
    } else {
      store_texels(builder, output, layout, where, texels);
    }
  }
}

class CooperatingGroups final : public Cooperation {
 public:
  CooperatingGroups(Builder& builder, const Pass& pass, Evaluator& evaluator, Shader& shader)
      : builder_(builder),
        pass_(pass),
        output_(pass.outputs.front()),
        evaluator_(evaluator),
        shader_(shader) {}

  [[nodiscard]] Shape texel() const override {
    Shape lanes;
    for (int axis = 0; axis < output_.shape.rank(); ++axis)
      lanes.push_back(output_.packing.lanes(axis, output_.shape.rank()));
    return lanes;
  }

  Member start(std::int64_t groups, std::int64_t elements_each) override {
    Member member = launch_cooperating(builder_, pass_, groups, shader_);
    shader_.cell_elements = elements_each;
    return member;
  }

  void store(std::span<const Patch> patches) override {
    std::vector<std::pair<Launch, Values>> finished;
    for (const Patch& patch : patches) {
      Launch where{.block = block_of(patch, output_.shape), .stores = patch.is_wanted};
      where.block.schedule = pass_.schedule;
      Values computed;
      for (std::int64_t start = 0; start < std::ssize(patch.values); start += patch.extent.elements()) {
        for (Index at : where.block.elements) {
          for (std::size_t axis = 0; axis < at.size(); ++axis)
            at[axis] = (at[axis] - patch.first[axis]).constant();
          computed.push_back(patch.values.at(start + flatten(at, patch.extent).constant()));
        }
      }
      Values results = evaluator_.results(where.block, std::move(computed));
      finished.emplace_back(std::move(where), std::move(results));
    }
    for (const auto& [where, results] : finished) write_block(builder_, pass_, where, results);
  }

 private:
  Builder& builder_;
  const Pass& pass_;
  const TextureLayout& output_;
  Evaluator& evaluator_;
  Shader& shader_;
};

/// Adds a test that never passes, and that uses what the pass has to keep and the last of the uniform words.
/// It does not discard, which would cost a tiled GPU its fast path for opaque draws.
void keep_alive(Builder& builder, const Pass& pass) {
  std::string sum = pass.calls_isnan ? "int(isnan(float({0})))" : "0";
  int unit = 0;
  for (const Source& source : pass.sources) {
    const bool has_sampler = source.kind == Source::Kind::Texture || source.kind == Source::Kind::Borrowed;
    if (!pass.keeps_samplers || !has_sampler || source.image_unit) continue;
    sum +=
        fmt::format(" + textureSize(input{}{}).x", unit++, source.sampler == Sampler::Rectangle ? "" : ", 0");
  }
  builder.statement(fmt::format("if ({} == {{0}}) ++output0;", sum),
                    std::array{builder.hidden(std::numeric_limits<std::int32_t>::max())});
}

class KeyWriter {
 public:
  KeyWriter() { numbers_.reserve(usual_count); }

  template <class... Fields>
  void add(const Fields&... fields) {
    (add_field(fields), ...);
  }
  [[nodiscard]] std::uint64_t hash() const { return hash_bytes(std::as_bytes(std::span(numbers_))); }

 private:
  template <class Number>
  void add_field(const Number& number) {
    numbers_.push_back(static_cast<std::int64_t>(number));
  }
  void add_field(const Shape& shape) {
    add(shape.rank());
    numbers_.insert(numbers_.end(), shape.begin(), shape.end());
  }
  void add_field(const TextureLayout& layout) {
    const auto& [shape, packing, encoding, channels, planes, size, first_texel] = layout;
    add(shape, packing.kind, packing.axis, encoding, channels, planes, size.width, size.height, size.layers,
        first_texel);
  }

  static constexpr std::size_t usual_count = 120;
  std::vector<std::int64_t> numbers_;
};

}  // namespace

std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

// The structured bindings stop compiling when a field is added, so that none can be left out of the key.
std::uint64_t key_of(const Pass& pass) {
  const auto& [sources, terms, outputs, surface, schedule, dialect, keeps_samplers, calls_isnan,
               stores_no_inf, first_output, is_sliced] = pass;
  KeyWriter key;
  key.add(sources.size(), terms.size(), outputs.size(), dialect, keeps_samplers, calls_isnan, stores_no_inf,
          first_output, is_sliced);
  for (const auto& [kind, dtype, layout, srgb, image_unit, sampler, is_sampled] : sources)
    key.add(kind, dtype, layout, srgb, image_unit.value_or(-1), sampler, is_sampled);
  for (const auto& [kernel, source, shape, dtype, inputs] : terms) {
    key.add(kernel != nullptr ? kernel->key : 0, source, shape, dtype, inputs.size());
    for (const int input : inputs) key.add(input);
  }
  for (const TextureLayout& layout : outputs) key.add(layout);
  if (surface) {
    const auto& [encoding, encodes_srgb, linear_filter, clamps, blends] = *surface;
    key.add(encoding, encodes_srgb, linear_filter, clamps, blends);
  }
  const auto& [name, stage, block, group, column_major, run_length, tile, interleaved, team, team_values,
               team_is_adjacent, cooperates, uses_halves, literal_sizes, tests_all_edges, form] = schedule;
  key.add(stage, block, group, column_major, run_length, tile[0], tile[1], interleaved, team, team_values,
          team_is_adjacent, cooperates, uses_halves, literal_sizes, tests_all_edges, form);
  return key.hash();
}

Shader generate(const Pass& pass) {
  Shader shader;
  Builder builder(pass.schedule.literal_sizes, pass.schedule.tests_all_edges);
  Evaluator evaluator(builder, pass, shader);
  if (pass.surface) {
    write_surface(builder, pass, evaluator, shader);
  } else if (pass.schedule.stage == ShaderStage::Vertex) {
    write_points(builder, pass, evaluator, shader);
  } else if (pass.schedule.cooperates) {
    CooperatingGroups groups(builder, pass, evaluator, shader);
    evaluator.run_block_kernel({.schedule = pass.schedule, .cooperation = &groups});
  } else {
    const Launch where = launch(builder, pass, shader);
    write_block(builder, pass, where,
                evaluator.results(where.block, evaluator.run_block_kernel(where.block)));
  }
  if ((pass.keeps_samplers || pass.calls_isnan) && pass.schedule.stage != ShaderStage::Compute)
    keep_alive(builder, pass);
  Builder::Text text = builder.finish();
  shader.text.stage = pass.schedule.stage;
  shader.text.has_images =
      pass.schedule.stage == ShaderStage::Compute ||
      std::ranges::any_of(pass.sources, [](const Source& source) { return source.image_unit.has_value(); });
  const bool has_external = std::ranges::count(pass.sources, Sampler::External, &Source::sampler) > 0;
  shader.text.source =
      fmt::format("{}\n{}", version_header(pass.dialect, shader.text.has_images, has_external), text.source);
  shader.text.user_origins = std::move(text.user_origins);
  shader.words = std::move(text.words);
  return shader;
}

std::string companion_source(Dialect dialect, const ShaderText& text) {
  const std::string header = version_header(dialect, text.has_images);
  if (text.stage == ShaderStage::Vertex)
    return header + "flat in vec4 output0;\nout vec4 addend;\nvoid main() { addend = output0; }\n";
  return header +
         "void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, "
         "0.0, 1.0); }\n";
}

}  // namespace tessera::glsl
