#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <tessera/shape.hpp>
#include <tessera/unstable/texture_layout.hpp>

namespace tessera::glsl {

using unstable::Packing;

/// The vertex stage is for kernels that scatter, and for no others.
enum class ShaderStage : std::uint8_t { Fragment, Compute, Vertex };

/// One way to spread a kernel's output over invocations. The default is one texel each.
struct Schedule {
  std::string name;
  ShaderStage stage = ShaderStage::Fragment;
  /// Elements that one invocation computes along each axis. Rounded up to whole texels.
  Shape block;
  /// Compute only: invocations of a work group along each axis. Without it, groups are runs of blocks.
  Shape group;
  /// Neighbouring invocations of that group differ in its first axes, rather than in its last.
  bool column_major = false;
  /// Invocations of a work group that is a run of blocks.
  int run_length = 128;
  /// Texels across and down a work group whose blocks are single texels.
  std::array<int, 2> tile{16, 8};
  /// The texels of a block lie a group apart, so that neighbouring invocations touch neighbouring texels.
  bool interleaved = false;
  /// Compute only: this many invocations share each block, and split its loop between them.
  int team = 1;
  /// Numbers that a team combines in shared memory for each element.
  int team_values = 1;
  /// Members of a team are neighbouring invocations, as suits a loop along a row of texels.
  bool team_is_adjacent = false;
  /// Compute only: the kernel deals the output out to its work groups, through `Block::cooperation`. They
  /// have as many invocations as `group` has elements, and the rest of `group` and `block` is the kernel's to
  /// read.
  bool cooperates = false;
  /// Sums of a few dozen products may be made in halves.
  bool uses_halves = false;
  /// Worth a program for each shape in a compiled plan.
  bool literal_sizes = false;
  /// Tests edges that this shape never crosses, so that one that fills its last block shares the program with
  /// one that does not.
  bool tests_all_edges = false;
  /// Which form of the kernel to write. Only the kernel knows what it means.
  int form = 0;
};

/// The packing in which a kernel would like to read or write a tensor.
struct PreferredLayout {
  std::optional<Packing> packing;
  /// Worth a conversion pass if the input already lies in another.
  bool insists = false;
};

}  // namespace tessera::glsl
