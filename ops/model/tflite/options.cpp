#include "ops/model/tflite/options.hpp"

#include <flatbuffers/flexbuffers.h>

#include <utility>

#include "tex_util/elements.hpp"

namespace tessera::models::detail::tflite {
namespace {

constexpr std::size_t max_custom_bytes = 1 << 20;

/// `options` is the member of a union that has this number. The verifier passes over those that it does not
/// know.
void add_fields(File& file, const flatbuffers::TypeTable& members, std::int64_t number, const void* options,
                Attributes& attributes) {
  const auto member = std::find(members.values, members.values + members.num_elems, number) - members.values;
  if (options == nullptr || number == 0 || std::cmp_equal(member, members.num_elems)) return;
  const flatbuffers::TypeTable& fields = *members.type_refs[members.type_codes[member].sequence_ref]();
  const auto& table = *static_cast<const flatbuffers::Table*>(options);
  for (std::size_t i = 0; i < fields.num_elems; ++i) {
    const flatbuffers::voffset_t field =
        flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(i));
    const flatbuffers::TypeCode type = fields.type_codes[i];
    if (!table.CheckField(field) || type.base_type == flatbuffers::ET_STRING) continue;
    Attribute& attribute = attributes[fields.names[i]];
    const bool is_real = type.base_type == flatbuffers::ET_FLOAT;
    if (type.is_repeating && is_real) {
      attribute = file.numbers<float>(table.GetPointer<const List<float>*>(field));
    } else if (type.is_repeating) {
      attribute = file.numbers(table.GetPointer<const List<std::int32_t>*>(field));
    } else if (is_real) {
      attribute = table.GetField<float>(field, 0);
    } else {
      attribute =
          std::int64_t{type.base_type == flatbuffers::ET_INT ? table.GetField<std::int32_t>(field, 0)
                                                             : table.GetField<std::uint8_t>(field, 0)};
    }
  }
}

void check_custom(bool holds, std::string_view type) {
  if (!holds) fail(ErrorCode::BadFormat, "the options of {} are truncated or damaged", type);
}

/// A padding and then these, all as int32.
Attributes struct_options(const Bytes& bytes, std::string_view type,
                          std::initializer_list<const char*> names) {
  check_custom(bytes.size() >= (names.size() + 1) * sizeof(std::int32_t), type);
  // In C, 0 stands for an unknown padding.
  Attributes attributes{{"padding", std::int64_t{load<std::int32_t>(bytes, 0)} - 1}};
  for (const char* name : names)
    attributes.emplace(name, std::int64_t{load<std::int32_t>(bytes, attributes.size())});
  return attributes;
}

Attributes map_options(File& file, Bytes bytes, std::string_view type) {
  const std::size_t size = bytes.size();
  // The verifier checks neither that a key ends, nor that there is one for each value.
  bytes.push_back({});
  const auto* const start = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::vector<std::uint8_t> visited;
  check_custom(flexbuffers::VerifyBuffer(start, size, &visited) && flexbuffers::GetRoot(start, size).IsMap(),
               type);
  const flexbuffers::Map map = flexbuffers::GetRoot(start, size).AsMap();
  check_custom(map.Keys().size() == map.size(), type);

  const auto is_integer = [](const flexbuffers::Reference& value) {
    return value.IsIntOrUint() || value.IsBool();
  };
  const auto integer = [&](const flexbuffers::Reference& value) {
    check_custom(is_integer(value) && std::in_range<std::int32_t>(value.AsInt64()), type);
    return value.AsInt64();
  };
  const auto integers = [&](const auto& list) {
    file.spend(list.size());
    Integers numbers;
    for (std::size_t i = 0; i < list.size(); ++i) numbers.push_back(integer(list[i]));
    return numbers;
  };
  Attributes attributes;
  for (std::size_t i = 0; i < map.size(); ++i) {
    const std::string key = map.Keys()[i].AsKey();
    const flexbuffers::Reference value = map.Values()[i];
    file.spend(key.size() + value.AsString().size());
    if (is_integer(value)) attributes[key] = integer(value);
    if (value.IsFloat()) attributes[key] = value.AsFloat();
    if (value.IsString()) attributes[key] = value.AsString().str();
    if (value.IsTypedVector()) attributes[key] = integers(value.AsTypedVector());
    if (value.IsFixedTypedVector()) attributes[key] = integers(value.AsFixedTypedVector());
    if (value.IsUntypedVector()) attributes[key] = integers(value.AsVector());
  }
  return attributes;
}

}  // namespace

Attributes builtin_options(File& file, const schema::Operator& op) {
  Attributes attributes;
  add_fields(file, *schema::OptionsTypeTable(), static_cast<int>(op.options_type()), op.options(),
             attributes);
  add_fields(file, *schema::MoreOptionsTypeTable(), static_cast<int>(op.more_options_type()),
             op.more_options(), attributes);
  return attributes;
}

Attributes custom_options(File& file, const schema::Operator& op, std::string_view type) {
  const std::string_view part = file.part(op.custom_options(), op.custom_offset(), op.custom_size());
  check_custom(part.size() <= max_custom_bytes, type);
  file.spend(part.size());
  Bytes bytes = file.source().file.copy(part);
  if (type == "Convolution2DTransposeBias") return struct_options(bytes, type, {"stride_w", "stride_h"});
  if (type == "MaxUnpooling2D")
    return struct_options(bytes, type, {"stride_w", "stride_h", "window_w", "window_h"});
  if (type == "MaxPoolingWithArgmax2D")
    return struct_options(bytes, type, {"stride_w", "stride_h", "window_w", "window_h", "activation"});
  const bool has_none = bytes.empty() || type == "Resampler" || type == "FusedBatchNormV3";
  return has_none ? Attributes() : map_options(file, std::move(bytes), type);
}

float real_option(const Call& call, std::string_view name) {
  const auto found = call.node().attributes.find(name);
  const bool is_whole =
      found != call.node().attributes.end() && std::holds_alternative<std::int64_t>(found->second);
  return is_whole ? static_cast<float>(call.integer(name, 0)) : call.real(name, 0);
}

}  // namespace tessera::models::detail::tflite
