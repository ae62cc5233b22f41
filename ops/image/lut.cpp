#include <array>

#include <tessera/ops/colour.hpp>
#include <tessera/ops/elementwise.hpp>
#include <tessera/ops/movement.hpp>
#include <tessera/ops/reduce.hpp>

#include "ops/image/picture.hpp"
#include "ops/support/placements.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

/// Evenly spaced colours of each `ColourMap`.
constexpr std::array<std::array<int, 33>, 4> colour_stops{{
    {0x440154, 0x470D60, 0x48186A, 0x482374, 0x472D7B, 0x453681, 0x424086, 0x3F4989, 0x3B528B,
     0x375A8D, 0x33638D, 0x2F6A8E, 0x2C728E, 0x297A8E, 0x26818E, 0x23898E, 0x21908C, 0x1F988B,
     0x1F9F88, 0x21A685, 0x28AE80, 0x31B57B, 0x3EBC74, 0x4CC26C, 0x5DC963, 0x6ECE58, 0x82D34C,
     0x96D83F, 0xABDC32, 0xC0DF24, 0xD5E21A, 0xEAE51A, 0xFDE725},
    {0x000004, 0x040312, 0x0B0724, 0x150B37, 0x210C4A, 0x2E0A5A, 0x3C0965, 0x4A0C6B, 0x57106D,
     0x63146E, 0x70196E, 0x7D1E6D, 0x89226A, 0x962766, 0xA32B61, 0xAF315C, 0xBB3755, 0xC63E4D,
     0xD14644, 0xDB4F3B, 0xE35932, 0xEB6528, 0xF1711E, 0xF67F14, 0xF98D0A, 0xFB9C06, 0xFCAB0F,
     0xFBBA1F, 0xF9CA32, 0xF5D949, 0xF2E865, 0xF3F586, 0xFCFFA4},
    {0x30123B, 0x392A73, 0x4040A1, 0x4456C7, 0x466BE3, 0x467FF6, 0x4293FF, 0x37A7FA, 0x29BBEC,
     0x1DCDD8, 0x18DCC3, 0x1EE8B0, 0x31F299, 0x4CF97E, 0x6BFD64, 0x8AFF4D, 0xA3FD3C, 0xB8F735,
     0xCCED34, 0xDEE037, 0xEDD03A, 0xF8C03A, 0xFDAE35, 0xFE982C, 0xFB8022, 0xF56817, 0xEC520F,
     0xE04009, 0xD23105, 0xC02302, 0xAC1701, 0x950D01, 0x7A0403},
    {0x3B4CC0, 0x445ACC, 0x4D68D7, 0x5775E1, 0x6282EA, 0x6C8EF1, 0x779AF7, 0x82A5FB, 0x8DB0FE,
     0x98B9FF, 0xA3C2FE, 0xAEC9FC, 0xB8D0F9, 0xC2D5F4, 0xCCD9EE, 0xD5DBE6, 0xDDDDDD, 0xE5D8D1,
     0xECD3C5, 0xF1CCB9, 0xF4C4AD, 0xF7BBA0, 0xF7B194, 0xF7A687, 0xF49A7B, 0xF18D6F, 0xEC7F63,
     0xE57058, 0xDE604D, 0xD55042, 0xCB3E38, 0xC0282F, 0xB40426},
}};

/// Its inputs are x and the table, whose first `axes` axes are indexed by values of x.
struct Lookup {
  int axes;
  int channel_axis;   ///< -1 if the table is for all elements.
  float white;        ///< Of x,
  float table_white;  ///< and of the table.

  /// Interpolates along the table's axes after those that `entry` has.
  [[nodiscard]] Value interpolate(Invocation& in, const Index& at, Index entry) const {
    const auto axis = static_cast<int>(entry.size());
    if (axis == axes) {
      if (channel_axis >= 0) entry.push_back(min(at[channel_axis], Coord(in.input_shape(1)[-1] - 1)));
      return read_float(in, 1, entry);
    }
    const Value stored = read_float(in, 0, axes == 1 ? at : with_coord(at, channel_axis, axes - 1 - axis));
    const std::int64_t last = in.input_shape(1)[axis] - 1;
    const Value position = saturate(stored, white) * in.ratio(static_cast<double>(last) / white);
    entry.push_back(min(to_coord(convert(position, glsl::Type::Int), {0, last + 1}), Coord(last)));
    const Value fraction = position - to_value(entry.back());
    const Value before = interpolate(in, at, entry);
    entry.back() = min(entry.back() + 1, Coord(last));
    return select(is_nan(stored), stored,
                  multiply_add(interpolate(in, at, entry) - before, fraction, before));
  }

  Value operator()(Invocation& in, const Index& at) const {
    const Value mapped = interpolate(in, at, {}) * (1 / table_white);
    if (channel_axis < 0) return mapped;
    return select(at[channel_axis] < in.input_shape(1)[-1], mapped, read_float(in, 0, at) * (1 / white));
  }
};

struct ApplyLut {
  std::string_view name;
  Lookup lookup;

  static TensorType infer(const Tensors& inputs) { return {inputs[0].shape(), DType::Float32}; }
  [[nodiscard]] Lowered lower(const Lowering& /*op*/) const {
    const double reads = 1 << lookup.axes;
    return glsl::map_kernel(name, {.cost = 6 * reads, .reads = reads}, lookup);
  }
  [[nodiscard]] std::optional<Placement> place(const Signature& op, int input) const {
    if (input != 0) return std::nullopt;
    return lookup.axes == 1 ? in_place(op, input) : across(op, input, AxisSet().set(lookup.channel_axis));
  }
};

Tensor look_up(std::string_view op, const Tensor& x, const Tensor& table, int axes,
               const LutOptions& options) {
  require_real(op, x);
  require_real(op, table);
  require(table.shape().elements() > 0, "{}: the table {} is empty", op, table.shape());
  const int channel_axis = table.rank() > axes ? normalize_axis(op, options.channel_axis, x.shape()) : -1;
  require(channel_axis < 0 || table.shape()[-1] <= x.shape()[channel_axis],
          "{}: the table {} is for {} channels, but axis {} of the input {} has fewer", op, table.shape(),
          table.shape()[-1], channel_axis, x.shape());
  return graph::make(ApplyLut{op, {axes, channel_axis, full_scale(x.dtype()), full_scale(table.dtype())}},
                     {x, table});
}

template <auto Function>
unstable::OpEntry lut_entry(std::string_view name, std::string_view summary) {
  return {name,
          summary,
          {required(Parameter::Kind::File, "table"), named(Parameter::Kind::Integer, "channel_axis")},
          [](First x, Rest a) -> OpResults {
            return Function(x, a.tensor("table"), {a.integer("channel_axis", -1)});
          }};
}

}  // namespace

Tensor apply_lut(const Tensor& x, const Tensor& table, const LutOptions& options) {
  require(table.rank() == 1 || table.rank() == 2, "apply_lut: the table {} is neither [N] nor [N, C]",
          table.shape());
  return look_up("apply_lut", x, table, 1, options);
}

Tensor apply_lut_3d(const Tensor& x, const Tensor& table, const LutOptions& options) {
  require(table.rank() == 4 && table.shape()[3] == 3,
          "apply_lut_3d: the table {} is not [blue, green, red, 3]", table.shape());
  return look_up("apply_lut_3d", x, table, 3, options);
}

Tensor colour_map(const Tensor& x, const ColourMapOptions& options) {
  constexpr std::string_view op = "colour_map";
  require_real(op, x);
  std::vector<std::uint8_t> bytes;
  for (const int colour : colour_stops.at(static_cast<std::size_t>(options.map))) {
    for (const int shift : {16, 8, 0}) bytes.push_back(static_cast<std::uint8_t>(colour >> shift));
  }
  const Tensor low = real_scalar(op, "low", x.engine(), options.low);
  const Tensor range = real_scalar(op, "high", x.engine(), options.high) - low;
  const Tensor grey = x.rank() == 3 && x.shape()[2] == 1 ? x : unsqueeze(x, {-1});
  const Tensor along = where(equal(range, 0), 0, (grey - low) / range);
  return look_up(op, broadcast_to(along, with_size(grey.shape(), grey.rank() - 1, 3)),
                 x.engine().tensor({std::ssize(bytes) / 3, 3}, bytes), 1, {});
}

OpEntries ops::lut_entries() {
  Parameter map = choice("map", {"viridis", "inferno", "turbo", "coolwarm"});
  map.use = Parameter::Use::Optional;
  return {
      lut_entry<apply_lut>("apply_lut", "Maps values through curves, [N] or [N, C]"),
      lut_entry<apply_lut_3d>("apply_lut_3d", "Maps colours through a cube, [blue, green, red, 3]"),
      {"colour_map",
       "Shows values as colours; with stretch, from the least to the greatest",
       {map, named(Parameter::Kind::Value, "low"), named(Parameter::Kind::Value, "high"), flag("stretch")},
       [](First x, Rest a) -> OpResults {
         const ColourMap chosen = a.choice("map", ColourMap::Viridis);
         if (a.has("stretch")) return colour_map(x, {chosen, min(x), max(x)});
         return colour_map(x, {chosen, a.operand("low", 0), a.operand("high", 1)});
       }},
  };
}

}  // namespace tessera
