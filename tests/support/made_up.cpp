#include "tests/support/made_up.hpp"

#include <cstdlib>

#include <tessera/unstable/inspect.hpp>

namespace tessera::testing {
namespace {

/// As the shader declares it.
int group_size(const std::string& glsl) {
  int size = 1;
  for (std::size_t at = glsl.find("local_size_"); at != std::string::npos;
       at = glsl.find("local_size_", at + 1))
    size *= std::atoi(&glsl[glsl.find('=', at) + 1]);
  return size;
}

double texels(const TextureSize& size) { return static_cast<double>(size.width * size.height * size.layers); }

}  // namespace

std::vector<TiledGpu> tiled_gpus() {
  Limits es30 = generous_limits;
  es30.compute = false;
  const auto gpu = [](const std::string& renderer, const Limits& limits, Precision precision,
                      bool has_shared_memory) {
    return TiledGpu{
        unstable::engine_without_context({.renderer = renderer, .limits = limits}, {.precision = precision}),
        renderer, has_shared_memory};
  };
  return {gpu("Mali-G52", generous_limits, Precision::Float32, false),
          gpu("Adreno (TM) 640", generous_limits, Precision::Float16, true),
          gpu("Apple A10 GPU", es30, Precision::Float32, true),
          gpu("V3D 4.2", es30, Precision::Float16, false)};
}

std::string broken_tiled_rules(const Plan& plan, bool has_shared_memory) {
  std::string broken;
  for (const unstable::PassInfo& pass : unstable::passes(plan)) {
    const auto rule = [&](bool holds, const char* what) {
      if (!holds) broken += pass.name + " (" + pass.variant + "): " + what + "\n";
    };
    rule(pass.slice_work <= 2e9 && pass.flops / static_cast<double>(pass.slices) <= 2e9,
         "over 2 GFLOP at once");
    rule(group_size(pass.glsl) <= 64, "over 64 invocations in a group");
    rule(has_shared_memory || pass.glsl.find("\nshared ") == std::string::npos, "shared memory");
    rule(pass.glsl.find("discard") == std::string::npos, "discard");
    if (pass.stage != Stage::Fragment) continue;
    std::int64_t bits = 0;
    for (std::size_t i = 0; i < pass.outputs.size(); ++i) {
      const unstable::TextureLayout& output = pass.outputs[i];
      bits += 8 * static_cast<std::int64_t>(output.texel_bytes()) * output.planes.elements();
      rule(texels(pass.output_textures[i]) <= 2 * texels(output.size),
           "a target over twice the size of its draw");
      rule(pass.output_textures[i] == pass.output_textures[0], "targets of unequal size");
    }
    rule(bits <= 256, "over 256 bits a pixel");
  }
  return broken;
}

}  // namespace tessera::testing
