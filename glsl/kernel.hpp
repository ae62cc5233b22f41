#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "glsl/builder.hpp"
#include "glsl/schedule.hpp"

namespace tessera::glsl {

/// The most loop steps that a kernel may take for one output element. llvmpipe silently ends all loops of a
/// shader after 65,535 steps, and a texel has four elements.
inline constexpr std::int64_t max_loop_steps = 16000;

/// All that a kernel sees of its surroundings. It shows no layout, precision, folding or stage.
class Invocation {
 public:
  Invocation() = default;
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;
  virtual ~Invocation() = default;

  /// An element of an input. Outside the input's shape the result is arbitrary, and harmless if it is not
  /// selected.
  virtual Value read(int input, const Index& at) = 0;
  [[nodiscard]] virtual int input_count() const = 0;
  [[nodiscard]] virtual const Shape& input_shape(int input) const = 0;
  [[nodiscard]] virtual const Shape& output_shape() const = 0;

  /// See `Builder::loop`.
  virtual void loop(const Range& range, Values& carried, const std::function<void(const Coord&)>& body) = 0;
  /// A number that follows from the shapes, kept out of the text so that other shapes share the program.
  virtual Value ratio(double number) = 0;
  /// For kernels that write text of their own, and so cannot run on the host.
  virtual Builder& builder() = 0;
};

/// A box of the output that consists of whole texels. Some of it may lie past the output's edge.
struct Patch {
  Index first;
  Shape extent;
  Values values;  ///< In row-major order. Several outputs follow one another.
  Value is_wanted = true;
};

/// For a kernel whose work groups compute their part of the output together, and store it as they see fit.
class Cooperation {
 public:
  struct Member {
    Coord group;  ///< May be one of a few more than were asked for.
    Coord index;  ///< Within the group.
  };

  Cooperation() = default;
  Cooperation(const Cooperation&) = delete;
  Cooperation& operator=(const Cooperation&) = delete;
  virtual ~Cooperation() = default;

  /// The elements along each axis of one texel of the output.
  [[nodiscard]] virtual Shape texel() const = 0;
  /// Launches so many groups, of which none computes more than `elements_each`. Comes first, and once.
  virtual Member start(std::int64_t groups, std::int64_t elements_each) = 0;
  /// Applies the epilogue, and stores. What the epilogue fetches for one call is fetched together.
  virtual void store(std::span<const Patch> patches) = 0;
};

/// The output elements that one invocation of a block kernel computes. Some may lie past the output's edge.
struct Block {
  /// Their positions along each axis.
  std::vector<std::vector<Coord>> along;
  /// Every combination of those, in row-major order.
  std::vector<Index> elements;

  /// The rest only matters to kernels that offer schedules.
  Schedule schedule;
  Coord team_member;  ///< Which of its team this invocation is. The results of member 0 are stored.
  Index group_start;  ///< The first element of the work group.
  Index in_group;     ///< The invocation's place in the work group.
  Coord local_index;  ///< The same as one number, which also tells the members of a team apart.
  std::int64_t group_size = 1;
  /// If the schedule cooperates, only it and this are set, and the kernel returns no values.
  Cooperation* cooperation = nullptr;
};

/// What the planner needs to know of a kernel.
struct Traits {
  /// Reads each input only at the output's own index, broadcast.
  bool elementwise = false;
  /// A map's arithmetic for one element, in multiply-adds. 0 only moves data; a transcendental is about 8.
  double cost = 1;
  /// How many elements of an input are read for one output element.
  double reads = 1;
  bool runs_on_host = true;
  /// Keeps float results in float32 even at float16 precision, as partial sums and coordinates need.
  bool keeps_float32 = false;
  /// Gives only values that its inputs hold, or 0, and so no int64 that needs more bits than they do.
  bool keeps_range = false;
  /// A map that widens its first input. If that is a weight, readers inline the map, so that the weight stays
  /// small.
  bool decodes = false;
  /// A work group fetches its inputs once for many results, so moves and other slight maps are worth
  /// inlining.
  bool stages_inputs = false;
  /// A block kernel that is run for each element of its first input, and not of its output. It gives a float
  /// and then the index of the output element that this is added to, in any order. An index outside adds
  /// nothing. The device must have `adds_by_blending`, and the result must be read by another kernel.
  bool scatters = false;
  /// One bit for each input that holds coordinates, which is stored in float32 even at float16 precision.
  unsigned coordinate_inputs = 0;
  /// Counts a block kernel's floating-point operations for one output element, for profiles.
  double flops = 0;
};

/// Gives the value at an output index. Maps inline into one another.
using MapFunction = std::function<Value(Invocation&, const Index& at)>;
/// Gives a value for each of the block's elements; with several outputs, all of the first and then the next.
using BlockFunction = std::function<Values(Invocation&, const Block&)>;

/// Optional advice on how to run a kernel fast.
struct Tuning {
  /// Schedules that beat one texel an invocation, best first. One named "plain" marks where that ranks.
  std::vector<Schedule> schedules;
  std::vector<PreferredLayout> inputs;
  /// If it insists, no reader's preference overrides it: the schedules may count on a block not spanning
  /// other axes.
  PreferredLayout output;
  /// The kernel has no form but its schedules. They cooperate, so the device must have `has_work_groups`.
  bool is_exclusive = false;
};

struct Kernel {
  std::string name;
  /// Stands for all that the function does, given the shapes and dtypes of its inputs and outputs.
  std::uint64_t key = 0;
  MapFunction map;      ///< Either this,
  BlockFunction block;  ///< or this.
  Traits traits;
  std::shared_ptr<const Tuning> tuning;
};

std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// Whether its bytes are all of its value: it holds no pointer or reference, at any depth. Those are what a
/// constant expression cannot make of bytes. Nor can it make a union, or a class with no constexpr
/// constructor.
template <class T>
concept PlainValue = std::is_trivially_copyable_v<T> && requires {
  typename std::bool_constant<(std::bit_cast<T>(std::array<unsigned char, sizeof(T)>{}), true)>;
};

/// A kernel's key is its lambda: the type, and the bytes that it captured. So nothing that changes the source
/// can be left out.
template <class Lambda>
std::uint64_t key_of(Lambda lambda) {
  static_assert(
      PlainValue<Lambda>,
      "capture numbers, shapes and plain structs by value: no reference, pointer, container or optional");
  static char type_tag = 0;
  const auto seed = reinterpret_cast<std::uintptr_t>(&type_tag);
  if constexpr (std::is_empty_v<Lambda>) return hash_bytes({}, seed);
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&lambda);  // Stray padding could only cost a cache hit.
#endif
  return hash_bytes(std::as_bytes(std::span(&lambda, 1)), seed);
}

template <class Lambda>
Kernel map_kernel(std::string_view name, const Traits& traits, const Lambda& map) {
  return {.name = std::string(name), .key = key_of(map), .map = map, .traits = traits};
}

template <class Lambda>
Kernel block_kernel(std::string_view name, const Traits& traits, const Lambda& block) {
  return {.name = std::string(name), .key = key_of(block), .block = block, .traits = traits};
}

}  // namespace tessera::glsl
