#pragma once

// What the planner is given: kernels and the tensors between them, as plain data.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/loop.hpp"
#include "engine/graph/node.hpp"
#include "engine/plan/profile.hpp"

namespace tessera::detail {

inline constexpr int no_loop = -1;

/// What a vertex is to a loop. All but the turn are copies.
enum class LoopRole : std::uint8_t {
  None,
  Turn,      ///< A number that the runner gives.
  Variable,  ///< Written before the loop. After each turn it trades textures with its `Next`.
  Next,
  Stack,  ///< Each turn writes its own part.
  Exit,   ///< A variable or a stack, after the loop.
};

/// A real tensor: a leaf, or an output of a kernel.
struct Vertex {
  Shape shape;
  DType dtype = DType::Float32;
  std::string name;
  std::optional<Precision> precision;  ///< If it is not the engine's.

  std::shared_ptr<const glsl::Kernel> kernel;
  std::vector<int> inputs;
  int first_output = 0;  ///< The outputs of one kernel are `output_count` vertices, from this one on.
  int output_count = 1;
  std::optional<std::int64_t> view_start;  ///< See op.hpp.

  // A leaf has values on the host, or textures, or both; or it is a placeholder.
  std::shared_ptr<const Array> values;
  std::vector<TextureLayout> stored;
  std::optional<Placeholder::Kind> placeholder;
  PixelFormat format = PixelFormat::Rgba8;  ///< This and the next are of an image placeholder.
  glsl::Sampler sampler = glsl::Sampler::Plain;

  bool is_shared = false;  ///< Something outside this planning can ask for it later.
  bool was_fused = false;  ///< An earlier planning computed it inside a pass, and did not keep it.

  LoopRole role = LoopRole::None;
  int role_in = no_loop;

  // `complete` works these out.
  int loop = no_loop;          ///< The innermost in whose turns it is computed.
  bool is_wanted = false;      ///< As a result, or by a loop.
  bool varies = false;         ///< Between the runs of a plan.
  bool fits_one_word = false;  ///< Of an int64: every element is known to fit an int32, as indices do.
  bool is_delicate = false;    ///< See half_range.hpp.
  bool is_compressed = false;  ///< It is decoded from a weight, and at most moved since.

  [[nodiscard]] bool is_held_by_loop() const {
    return role == LoopRole::Variable || role == LoopRole::Next || role == LoopRole::Stack;
  }
  /// The innermost loop in whose turns its values change.
  [[nodiscard]] int changes_in() const { return role == LoopRole::Variable ? role_in : loop; }
  [[nodiscard]] bool is_empty() const { return shape.elements() == 0; }
  [[nodiscard]] bool needs_two_words() const { return dtype == DType::Int64 && !fits_one_word; }
  /// Whether shaders get it as uniforms rather than from a texture.
  [[nodiscard]] bool is_uniform() const;
};

/// The layout in which a result is wanted.
enum class Form : std::uint8_t {
  Any,       ///< As it lies or, if it has to be made, in the result packing.
  Standard,  ///< Exactly `standard_layout`.
  Lent,      ///< Exactly `lent_layout`.
  State,     ///< The standard layout, in a buffer that every step writes.
  Words,     ///< For the RGBA8 download, and for the host's buffers.
};

struct KernelGraph {
  struct Result {
    int vertex = 0;  ///< Not empty.
    Form form = Form::Any;
  };
  struct Picture {
    int vertex = 0;  ///< Float [H, W, 4].
    DrawStyle style;
  };
  struct Loop {
    graph::LoopBounds bounds;
    std::vector<std::pair<int, int>> variables;  ///< Each with its next value.
    int parent = no_loop;                        ///< `complete` works this out.
  };

  std::vector<Vertex> vertices;  ///< Each after its inputs, and an exit after all of its loop.
  std::vector<Loop> loops;       ///< Each after those around it.
  std::vector<Result> results;
  std::vector<Picture> drawings;
  bool fuses = true;
  /// For a compiled plan, in which work that does not vary is done once.
  bool is_replayed = false;
};

/// Works out what follows for each vertex from its inputs, and adds a copy for each result that needs a pass
/// of its own.
void complete(KernelGraph& graph, const DeviceProfile& device);

}  // namespace tessera::detail
