// Counter-based noise, from the block cipher Threefry-2x32-20 of Salmon and others. The seed enciphers the
// stream, and the result is the key for each element's position.

#include <array>
#include <bit>
#include <numbers>

#include <tessera/ops/random.hpp>

#include "engine/plan/profile.hpp"
#include "ops/support/arguments.hpp"
#include "ops/support/entries.hpp"
#include "ops/support/scalar_math.hpp"

namespace tessera {

using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

std::int64_t host_threefry(std::int64_t key, std::int64_t counter) {
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const auto low = static_cast<std::uint32_t>(key);
  const auto high = static_cast<std::uint32_t>(key >> 32);
  const std::array keys{low, high, low ^ high ^ 0x1BD11BDAU};
  std::uint32_t x = static_cast<std::uint32_t>(counter) + low;
  std::uint32_t y = static_cast<std::uint32_t>(counter >> 32) + high;
  for (std::uint32_t group = 1; group <= 5; ++group) {
    for (std::uint32_t round = 4 * group - 4; round < 4 * group; ++round) {
      x += y;
      y = std::rotl(y, rotations.at(round % 8)) ^ x;
    }
    x += keys.at(group % 3);
    y += keys.at((group + 1) % 3) + group;
  }
  return static_cast<std::int64_t>(std::uint64_t{y} << 32 | x);
}

Value threefry(const Value& key, const Value& counter) {
  return glsl::call_integer({}, "math_threefry({0}, {1})", host_threefry, key, counter);
}

/// 24 bits of a Long from this one up, as an exact fraction in [0, 1).
Value fraction_of(const Value& bits, int first) {
  return math::bitwise_and(convert(math::right_shift(bits, first), glsl::Type::Int), 0xFFFFFF) * 0x1p-24F;
}

/// Its inputs are the stream, as int64, and the seed.
struct Noise {
  std::string_view name;
  Shape shape;
  bool is_normal;

  [[nodiscard]] TensorType infer(const Tensors& inputs) const {
    check_shape(name, shape);
    const Tensor& seed = inputs[1];
    require(is_integer(seed.dtype()) && seed.shape().elements() == 1,
            "{}: the seed must be one integer, not {} {}", name, seed.dtype(), seed.shape());
    return {shape, DType::Float32};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const float largest = op.device.choices.precision == Precision::Float16 ? 1 - 0x1p-11F : 1;
    const auto map = [is_normal = is_normal, largest](Invocation& in, const Index& at) {
      const Value key = threefry(in.read(1, Index(in.input_shape(1).rank())), in.read(0, {}));
      // The counter's high word tells the distributions apart.
      const Value first(glsl::Type::Long, is_normal ? std::int64_t{1} << 32 : 0);
      const Value bits = threefry(key, first + to_value(flatten(at, in.output_shape())));
      if (!is_normal) return min(fraction_of(bits, 0), largest);
      // Box and Muller's transform.
      const Value radius = sqrt(abs(2.0F * math::log(1.0F - fraction_of(bits, 0))));
      return radius * math::cos(2 * std::numbers::pi * fraction_of(bits, 32));
    };
    return glsl::map_kernel(name, {.cost = 100, .keeps_float32 = true}, map);
  }
};

Tensor make_noise(const Noise& noise, const Engine& engine, const RandomOptions& options) {
  const Operand& seed = options.seed;
  const auto scalar = [&](std::int64_t value) {
    return graph::scalar(engine, Value(glsl::Type::Long, value), DType::Int64);
  };
  if (!seed.is_number()) return graph::make(noise, {scalar(options.stream), seed.tensor()});
  require(is_integer(seed.number().dtype()), "{}: the seed must be one integer, not the {} {}", noise.name,
          seed.number().dtype(), seed.number().real());
  return graph::make(noise, {scalar(options.stream), scalar(seed.number().integer())});
}

template <Tensor (*Function)(const Engine&, const Shape&, const RandomOptions&)>
unstable::OpEntry noise_entry(std::string_view name, std::string_view summary) {
  using enum Parameter::Kind;
  return creator({name,
                  summary,
                  {optional(Integer, "size").list(), named(Count, "seed"), named(Integer, "stream")},
                  [](First x, Rest a) -> OpResults {
                    return Function(x.engine(), a.has("size") ? Shape(a.integers("size")) : x.shape(),
                                    {a.operand("seed"), a.integer("stream")});
                  }});
}

}  // namespace

Tensor random_uniform(const Engine& engine, const Shape& shape, const RandomOptions& options) {
  return make_noise({"random_uniform", shape, false}, engine, options);
}

Tensor random_normal(const Engine& engine, const Shape& shape, const RandomOptions& options) {
  return make_noise({"random_normal", shape, true}, engine, options);
}

OpEntries ops::random_entries() {
  return {
      noise_entry<random_uniform>("random_uniform", "Noise from 0 up to 1, by default in the shape of x"),
      noise_entry<random_normal>("random_normal", "Standard normal noise, by default in the shape of x"),
  };
}

}  // namespace tessera
