#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tessera/ops/kernel.hpp>

namespace tessera::ops {

/// What a user's GLSL asks for, and the same text made safe to share a shader with other code.
///
/// In `text`, and in the text that is generated around it, '$' starts each name that the kernel declares and
/// '@' each generated one. Neither occurs in GLSL. `with_prefix` replaces them.
struct KernelSource {
  struct InputUse {
    bool value = false;
    bool size = false;
    bool near = false;  ///< With offsets that are not plain numbers.
    bool at = false;
    bool sample = false;
    bool taps = false;
    int most_indices = 0;  ///< Of any call of `_near`, `_at` or `_sample`,
    int line = 0;          ///< and where that is.
    int calls = 0;         ///< The elements that those read, not counting taps.

    [[nodiscard]] bool follows_output() const { return value || near || taps; }
  };

  /// A call of `_near` with plain numbers, which the text reads as "@tap" and its number. It is fetched
  /// before `main` runs, where the engine sees its index and lets the lanes of a texel share the fetch.
  struct Tap {
    int input = 0;
    std::vector<std::int64_t> offsets;
    bool operator==(const Tap&) const = default;
  };

  std::string text;
  std::vector<InputUse> inputs;
  std::vector<Tap> taps;
  bool uses_position = false;
  bool uses_output_size = false;
  bool has_loop = false;
  /// Its loops may pass `max_steps`, and so call "@step"; see `guard_loops`.
  bool counts_steps = false;
  double cost = 0;   ///< Of one run through the text, roughly, in multiply-adds.
  double steps = 0;  ///< The most that its loops take.

  [[nodiscard]] bool is_elementwise() const;
};

/// Throws `ShaderCompile`, with the line, for what would not work alike in every layout and stage, and for
/// mistakes that a driver would report in the generated code.
KernelSource read_source(const KernelDefinition& definition);

/// Replaces '$' and '@' by prefixes that no other `id` gives.
std::string with_prefix(std::string_view text, std::uint64_t id);

}  // namespace tessera::ops
