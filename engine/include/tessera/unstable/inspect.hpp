#pragma once

/// @file
/// What a plan does and where tensors lie, for profilers, debuggers and tests. May change in any release.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <tessera/engine.hpp>
#include <tessera/unstable/texture_layout.hpp>

namespace tessera::unstable {

/// A tensor that a pass reads.
struct PassSource {
  enum class Kind { Pass, Argument, State, Constant };
  Kind kind = Kind::Constant;
  /// The position of the pass, of the plan's input or of the state. Constants that lie in one texture have
  /// the same number, and those that arrive as uniforms have none.
  std::optional<std::size_t> position;
  std::size_t part = 0;  ///< Which of that pass's outputs it is, or 1 for the imaginary part of an input.
  /// A constant that was computed from a weight has that weight's name. May be empty.
  std::string name;
  std::string variable;  ///< The sampler or image in the pass's GLSL, if it has one.
  Tensor constant;       ///< The values of a constant. One that lies in a texture needs a prepared plan.
};

/// Describes one pass of a plan.
struct PassInfo {
  /// The name of the tensor that it writes or, if that has none, of its op.
  std::string name;
  std::vector<std::string> ops;    ///< The ops fused into it, in order.
  std::vector<std::string> names;  ///< The names of the tensors fused into it.
  Stage stage = Stage::Fragment;
  std::string glsl;
  Shape shape;
  std::vector<TextureLayout> inputs;
  std::vector<TextureLayout> outputs;  ///< None if it draws into a target.
  std::uint64_t bytes = 0;             ///< Of its inputs and outputs.
  double flops = 0;
  std::string variant;
  std::vector<std::string> variants;         ///< All that it could use on this engine.
  std::string tuning_key;                    ///< Names its kernel and shapes, for `force_variant`.
  std::vector<TextureSize> output_textures;  ///< In which its outputs lie.
  double work = 0;  ///< Operations of any kind, as `EngineOptions::pass_budget` counts them.
  /// Its draws or dispatches. For a drawing, this assumes a target of the drawing's own size.
  std::int64_t slices = 1;
  double slice_work = 0;  ///< The work of the largest slice.
  /// How often the counted loops around it repeat it. The figures above are for one turn.
  std::int64_t turns = 1;
  std::vector<PassSource> sources;
  /// The positions of the plan's tensor outputs that it writes, each with the one of its own `outputs`.
  std::vector<std::pair<std::size_t, std::size_t>> results;
  std::optional<std::size_t> target;  ///< The position of the one that it draws into.
};

/// The texture memory that a plan takes.
struct PlanMemory {
  std::uint64_t constant_bytes = 0;  ///< Weights.
  std::uint64_t working_bytes = 0;   ///< The textures of inputs, temporaries, state and outputs.
  std::uint64_t live_bytes = 0;      ///< The largest set of those tensors that is needed at one time.
};

/// Makes an engine for a device that is not there. It builds ops and deferred plans, but refuses to run them.
/// The vendor and renderer in `device` give its class and quirks, and its limits are taken as given.
TESSERA_API Engine engine_without_context(const DeviceInfo& device, const EngineOptions& options = {});

/// The names of the driver faults that the engine works around on this device.
TESSERA_API std::vector<std::string> quirks(const Engine& engine);

/// The passes of one step, in order. Makes no GL call, so a deferred plan stays uncompiled.
TESSERA_API std::vector<PassInfo> passes(const Plan& plan);
TESSERA_API PlanMemory memory(const Plan& plan);
TESSERA_API Engine engine_of(const Plan& plan);

/// Runs one step, and returns the GPU time of each pass in milliseconds, with all of its turns. Blocks.
TESSERA_API std::vector<double> profile(const Plan& plan, const std::vector<Argument>& arguments,
                                        const std::vector<Target>& targets = {});

/// Runs one step, and returns the outputs of each pass, in the textures that the pass wrote. A pass in a loop
/// gives those of its last turn, or none if it never ran. With `milliseconds`, it also times the passes, as
/// `profile` does.
TESSERA_API std::vector<std::vector<Tensor>> capture(const Plan& plan, const std::vector<Argument>& arguments,
                                                     const std::vector<Target>& targets = {},
                                                     std::vector<double>* milliseconds = nullptr);

struct Capture {
  std::vector<std::vector<Tensor>>
      passes;  ///< As `capture` gives them, but empty for a pass that is not kept.
  std::vector<double> milliseconds;
  std::vector<Tensor> results;  ///< As `Plan::run` gives them.
};

/// `capture` for a plan whose passes do not all fit in memory. It keeps `count` of them, from `first` on.
TESSERA_API Capture capture_range(const Plan& plan, const std::vector<Argument>& arguments, std::size_t first,
                                  std::size_t count, const std::vector<Target>& targets = {});

struct PhysicalTexture {
  std::uint32_t name = 0;
  std::uint32_t target = 0;
  TextureLayout layout;
};

/// The tensor's texture with its actual layout, if it has one. Valid while the tensor lives.
TESSERA_API std::optional<PhysicalTexture> physical_texture(const Tensor& tensor);
/// Evaluates a tensor and reads the texels of `physical_texture(tensor)->layout`, padding included. Blocks.
TESSERA_API std::vector<std::byte> read_texels(const Tensor& tensor);
/// The inverse of `read_texels`.
TESSERA_API Tensor from_texels(const Engine& engine, const TextureLayout& layout, DType dtype,
                               std::span<const std::byte> texels);

/// From now on, passes with this tuning key use this variant if they have it. The key "*" stands for all
/// passes, and an empty variant ends the forcing.
TESSERA_API void force_variant(const Engine& engine, const std::string& tuning_key,
                               const std::string& variant);
/// Writes the forced variants to the cache folder, where later engines on this device find them. Returns the
/// path.
TESSERA_API std::string save_tuning(const Engine& engine);

}  // namespace tessera::unstable
