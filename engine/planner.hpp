#pragma once

// From pending nodes to passes and the buffers between them. No GL call is made here.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/node.hpp"
#include "engine/scheduler.hpp"

namespace tessera::detail {

/// A tensor in one layout, which will have a texture while the steps that use it run.
struct Buffer {
  enum class Origin : std::uint8_t {
    Stored,    ///< The node has it already.
    Uploaded,  ///< From the node's host values.
    Given,     ///< A plan's tensor input or state.
    Computed,
    View,  ///< Lies in the texture of buffer `base`.
  };
  Origin origin = Origin::Computed;
  NodePtr node;
  DType dtype = DType::Float32;
  TextureLayout layout;
  int base = 0;                         ///< Itself, unless it is a view.
  std::shared_ptr<Texture> texture;     ///< Of a stored one.
  std::shared_ptr<const Array> values;  ///< Of an uploaded one.
  bool varies = false;
  bool is_kept = false;  ///< Its node takes it over.
};

/// Where a pass gets one of its sources: a buffer, numbers known now, or a plan's argument.
struct Binding {
  std::optional<int> buffer;
  std::vector<std::int32_t> words;
  NodePtr placeholder;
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
  glsl::Pass pass;
  std::vector<std::shared_ptr<Operation>> operations;  ///< Keep the pass's kernels alive.
  std::vector<Binding> bindings;                       ///< One for each source.
  std::vector<int> outputs;
  std::optional<int> drawing;
  bool varies = false;
  StepDescription description;  ///< Only for compiled plans.

  ShaderProgram program;
  /// A drawing that would rather be a compute pass has this too, for the targets that take image stores.
  ShaderProgram compute_program;
  bool wants_compute = false;
};

struct Wanted {
  enum class Form : std::uint8_t {
    Any,       ///< As it lies or, if it has to be made, in the result packing.
    Standard,  ///< Exactly `standard_layout`.
    Lent,      ///< Exactly `lent_layout`.
    State,     ///< The standard layout, in a buffer that every step writes.
    Words,     ///< For the RGBA8 download.
  };
  NodePtr node;  ///< Real and not empty.
  Form form = Form::Any;
};

struct Request {
  std::vector<Wanted> wanted;
  std::vector<DrawRequest> drawings;
  bool fuses = true;
  bool is_replayed = false;
  Planes planes = Planes::WhereFaster;  ///< For a plan's temporaries.
  /// Temporaries, by their buffer in an earlier planning of this request, that are to lie in rows of another
  /// width.
  std::map<int, std::int64_t> widths;
};

struct Steps {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  std::vector<int> results;  ///< The buffer of each wanted tensor.

  /// The buffers, none of them a view, whose textures a step reads or writes.
  [[nodiscard]] std::vector<int> buffers_of(const Step& step) const;
};

Steps plan_steps(Core& core, const Request& request);

}  // namespace tessera::detail
