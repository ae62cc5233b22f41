#pragma once

// JavaScript's values as the engine's, and back.

#include <emscripten/val.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include <tessera/model.hpp>
#include <tessera/ops/draw.hpp>

#include "tools/bindings/calls.hpp"

namespace tessera::web {

using emscripten::val;
using unstable::ArgumentError;

// From JavaScript.

inline std::string text_from(const val& value) { return val::global("String")(value).as<std::string>(); }

template <class Convert>
auto vector_from(const val& list, const Convert& convert) {
  if (!list.isArray()) throw ArgumentError(fmt::format("a list cannot be {}", text_from(list)));
  const auto length = list["length"].as<unsigned>();
  std::vector<decltype(convert(list))> values;
  values.reserve(length);
  for (unsigned i = 0; i < length; ++i) values.push_back(convert(list[i]));
  return values;
}

inline bool is_absent(const val& value) { return value.isUndefined() || value.isNull(); }
inline bool is_tensor(const val& value) { return value.instanceof(val::module_property("Tensor")); }
inline Tensor tensor_from(const val& value) { return value.as<Tensor>(); }

/// Whether a double stands for one whole number alone.
inline bool is_whole(double number) { return std::trunc(number) == number && std::abs(number) < 0x1p53; }

template <class Integer = std::int64_t>
Integer integer_from(const val& value) {
  const double number = value.isNumber() ? value.as<double>() : NAN;
  if (!is_whole(number) || !std::in_range<Integer>(static_cast<std::int64_t>(number)))
    throw ArgumentError(fmt::format("a size or a count cannot be {}", text_from(value)));
  return static_cast<Integer>(number);
}

inline Shape shape_from(const val& sizes) { return Shape(vector_from(sizes, integer_from<>)); }

/// The position of `value` among `names`. An absent one is the first.
template <class Names>
std::size_t choice_from(const val& value, std::string_view what, const Names& names) {
  const std::string text = text_from(value);
  const auto found = is_absent(value) ? names.begin() : std::ranges::find(names, text);
  if (found == names.end())
    throw ArgumentError(fmt::format("the {} is one of {}, not '{}'", what, fmt::join(names, ", "), text));
  return found - names.begin();
}

inline DType dtype_from(const val& name) {
  std::vector<std::string_view> names;
  for (int i = 0; i <= static_cast<int>(DType::Complex64); ++i)
    names.push_back(to_string(static_cast<DType>(i)));
  return static_cast<DType>(choice_from(name, "dtype", names));
}

inline Precision precision_from(const val& name) {
  constexpr std::array<std::string_view, 2> names{"float32", "float16"};
  return choice_from(name, "precision", names) == 0 ? Precision::Float32 : Precision::Float16;
}

inline const bindings::NamedFormat& format_from(const val& name) {
  std::array<std::string_view, bindings::pixel_formats.size()> names;
  std::ranges::transform(bindings::pixel_formats, names.begin(), &bindings::NamedFormat::name);
  return bindings::pixel_formats.at(choice_from(name, "pixel format", names));
}

inline TextureView texture_from(const val& view) {
  constexpr std::array<std::string_view, 2> origins{"top_left", "bottom_left"};
  TextureView texture{integer_from<std::uint32_t>(view["glName"]), integer_from<int>(view["width"]),
                      integer_from<int>(view["height"]), format_from(view["format"]).format,
                      static_cast<Origin>(choice_from(view["origin"], "origin", origins))};
  if (const val rect = view["rect"]; !is_absent(rect)) {
    const auto at = [&](int i) { return integer_from<int>(rect[i]); };
    texture.rect = Rect{at(0), at(1), at(2), at(3)};
  }
  return texture;
}

/// The name 0 is the canvas.
inline Target target_from(const val& view) {
  if (is_absent(view)) return no_target;
  const TextureView texture = texture_from(view);
  if (texture.name != 0) return texture;
  return FramebufferView{.width = texture.width, .height = texture.height};
}

inline DrawOptions draw_options_from(const val& options) {
  return {.premultiply = options["premultiply"].isTrue(),
          .filter = options["smooth"].isTrue() ? Filter::Linear : Filter::Nearest,
          .linear_light = options["linearLight"].isTrue(),
          .format = format_from(options["format"]).format,
          .blend = options["blend"].isTrue()};
}

/// From a pair of a name, which may be empty, and a value.
inline Argument argument_from(const val& pair) {
  const val value = pair[1];
  const auto real_from = [](const val& number) { return number.as<float>(); };
  return {text_from(pair[0]), value.isNumber()   ? Argument(real_from(value))
                              : value.isArray()  ? Argument(vector_from(value, real_from))
                              : is_tensor(value) ? Argument(tensor_from(value))
                                                 : Argument(texture_from(value))};
}

inline bindings::OpCall::Item item_from(const val& value) {
  if (value.isNumber()) {
    const auto number = value.as<double>();
    const bool is_negative_zero = number == 0 && std::signbit(number);
    return is_whole(number) && !is_negative_zero ? Number(static_cast<std::int64_t>(number)) : Number(number);
  }
  if (value.isTrue() || value.isFalse()) return Number(value.isTrue());
  if (value.isString()) return value.as<std::string>();
  if (is_tensor(value)) return tensor_from(value);
  if (!value.isArray()) return Number(value.as<std::int64_t>());
  const auto at = [&](int i) {
    return is_absent(value[i]) ? std::nullopt : std::optional(integer_from(value[i]));
  };
  return Slice{at(0), at(1), at(2).value_or(1)};
}

/// Valid until the module's memory grows.
template <class Bytes>
val view_of(Bytes& bytes) {
  return val(
      emscripten::typed_memory_view(bytes.size(), reinterpret_cast<const std::uint8_t*>(bytes.data())));
}

inline std::vector<std::byte> bytes_from(const val& bytes) {
  std::vector<std::byte> copy(integer_from<std::size_t>(bytes["length"]));
  view_of(copy).call<void>("set", bytes);
  return copy;
}

// To JavaScript.

template <class Values, class Convert = std::identity>
val list_of(const Values& values, const Convert& convert = {}) {
  val list = val::array();
  for (const auto& value : values) list.call<void>("push", val(std::invoke(convert, value)));
  return list;
}

inline val text_of(std::string_view text) { return val(std::string(text)); }
inline val number_of(std::int64_t integer) { return val(static_cast<double>(integer)); }

inline val object_of(std::initializer_list<std::pair<const char*, val>> fields) {
  val object = val::object();
  for (const auto& [name, value] : fields) object.set(name, value);
  return object;
}

inline val describe_port(const models::Port& port) {
  const auto size_of = [](const models::Dimension& axis) {
    return axis.size ? number_of(*axis.size) : axis.symbol.empty() ? val::null() : val(axis.symbol);
  };
  return object_of({{"name", val(port.name)},
                    {"dtype", text_of(to_string(port.dtype))},
                    {"shape", port.shape ? list_of(*port.shape, size_of) : val::null()}});
}

inline val describe_parameter(const unstable::Parameter& parameter) {
  constexpr std::array kinds{"integer", "real",  "value", "count", "tensor",
                             "choice",  "range", "text",  "switch"};
  constexpr std::array uses{"required", "optional", "named"};
  return object_of({{"name", text_of(parameter.name)},
                    {"kind", val(kinds.at(static_cast<std::size_t>(parameter.kind)))},
                    {"use", val(uses.at(static_cast<std::size_t>(parameter.use)))},
                    {"isList", val(parameter.is_list)},
                    {"choices", list_of(parameter.choices, text_of)}});
}

inline val describe_op(const unstable::OpEntry& op) {
  return object_of({{"name", text_of(op.name)},
                    {"summary", text_of(op.summary)},
                    {"parameters", list_of(op.parameters, describe_parameter)},
                    {"creates", val(op.yield == unstable::Yield::Created)},
                    {"givesSeveral", val(op.yield == unstable::Yield::Several)}});
}

}  // namespace tessera::web
