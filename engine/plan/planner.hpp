#pragma once

// From a kernel graph to passes and the buffers between them. The same graph and profile give the same plan.

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/plan/fusion.hpp"
#include "engine/plan/scheduler.hpp"
#include "engine/plan/slices.hpp"
#include "engine/plan/variant_table.hpp"

namespace tessera::detail {

/// A tensor in one layout, which will have a texture while the steps that use it run.
struct Buffer {
  enum class Origin : std::uint8_t {
    Stored,    ///< The leaf has it already.
    Uploaded,  ///< From the leaf's host values.
    Given,     ///< A plan's tensor input or state.
    Computed,
    View,  ///< Lies in the texture of buffer `base`.
  };
  Origin origin = Origin::Computed;
  int vertex = 0;
  DType dtype = DType::Float32;
  TextureLayout layout;
  int base = 0;  ///< Itself, unless it is a view.
  bool varies = false;
  bool is_kept = false;  ///< Its tensor takes it over.
};

/// Where a pass gets one of its sources: a buffer, numbers known now, a plan's argument or a loop's turn.
struct Binding {
  std::optional<int> buffer;
  std::vector<std::int32_t> words;
  std::optional<int> placeholder;  ///< Its vertex.
  std::optional<int> turn_of;
  int vertex = 0;
};

struct StepDescription {
  std::string name;
  std::vector<std::string> ops;
  std::vector<std::string> names;
  double flops = 0;
  std::vector<std::string> variants;
  std::string tuning_key;
};

struct Step {
  glsl::Pass pass;                ///< Its kernels are the graph's.
  std::vector<Binding> bindings;  ///< One for each source.
  std::vector<int> outputs;
  std::optional<int> drawing;
  bool varies = false;
  int loop = no_loop;           ///< The innermost that it lies in.
  bool stacks = false;          ///< It draws only the part of its output that belongs to the turn.
  StepDescription description;  ///< Only for compiled plans.

  /// A drawing that would rather be a compute pass, for the targets that take image stores.
  bool wants_compute = false;

  double element_work = 1;  ///< Operations for each element of its result.
  double budget = 0;        ///< The most in one of its draws or dispatches.
  double flush_budget = 0;  ///< The most between two flushes.

  /// The pass that `wants_compute` asks for.
  [[nodiscard]] glsl::Pass as_compute() const;
  /// That of a drawing is for a target of the picture's size.
  [[nodiscard]] double work() const;
  /// Of the shader's grid.
  [[nodiscard]] Slices slices(const glsl::Shader& shader) const;
  /// Of a drawing, in pixels.
  [[nodiscard]] Slices slices(std::int64_t width, std::int64_t height) const;
};

/// What a plan gives up for less memory.
struct Economy {
  Planes planes = Planes::WhereFaster;  ///< For its temporaries.
  /// Temporaries, by their buffer in a plan without this, that are to lie in rows of another width.
  std::map<int, std::int64_t> widths;
};

/// A run of steps that is repeated. With a condition and one turn at most, it is a branch.
struct Loop {
  graph::LoopBounds bounds;
  int parent = no_loop;
  std::size_t step_count = 0;  ///< With those of the loops inside it.
  /// Pairs of buffers in one layout, which trade textures after each turn. A turn reads the first, and writes
  /// the second.
  std::vector<std::pair<int, int>> variables;
};

struct Steps {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<Loop> loops;
  std::vector<int> results;            ///< The buffer of each of the graph's.
  std::unordered_map<int, int> given;  ///< The buffers of placeholders, by vertex.

  /// The buffers, none of them a view, whose textures a step reads or writes.
  [[nodiscard]] std::vector<int> buffers_of(const Step& step) const;
};

/// `groups` are as `fuse` gives them.
Steps plan_steps(const KernelGraph& graph, const std::vector<Group>& groups, const DeviceProfile& device,
                 const VariantTable& variants, const Economy& economy = {});

}  // namespace tessera::detail
