#pragma once

// How an op's source describes it to the registry. Each source has one function that lists its entries.

#include <tessera/unstable/registry.hpp>

namespace tessera::ops {

using unstable::Effect;
using unstable::OpResults;
using unstable::Parameter;
using OpEntries = std::vector<unstable::OpEntry>;
/// An entry's call takes the op's first tensor, and the rest.
using First = const Tensor&;
using Rest = const unstable::OpArguments&;

inline Parameter required(Parameter::Kind kind, std::string_view name) { return {name, kind}; }
inline Parameter optional(Parameter::Kind kind, std::string_view name) {
  return {name, kind, Parameter::Use::Optional};
}
inline Parameter named(Parameter::Kind kind, std::string_view name) {
  return {name, kind, Parameter::Use::Named};
}
inline Parameter flag(std::string_view name) { return named(Parameter::Kind::Switch, name); }
/// In the order of the enumeration that it stands for.
inline Parameter choice(std::string_view name, std::vector<std::string_view> choices) {
  return {name, Parameter::Kind::Choice, Parameter::Use::Named, false, std::move(choices)};
}
Parameter dtype_choice();
Parameter interpolation_choice();
Parameter edge_choice();
Parameter layout_choice();

/// Two amounts for each axis, or one for both ends.
std::vector<Padding> padding_pairs(const std::vector<std::int64_t>& amounts);

/// These two mark an entry's `Yield`.
inline unstable::OpEntry several(unstable::OpEntry entry) {
  entry.yield = unstable::Yield::Several;
  return entry;
}
inline unstable::OpEntry creator(unstable::OpEntry entry) {
  entry.yield = unstable::Yield::Created;
  return entry;
}

template <Tensor (*Function)(const Tensor&)>
unstable::OpEntry unary(std::string_view name, std::string_view summary, std::string_view short_name = {}) {
  return {name,      summary, {}, [](First x, Rest) -> OpResults { return Function(x); }, Effect::Computes,
          short_name};
}

template <Tensor (*Function)(const Operand&, const Operand&)>
unstable::OpEntry binary(std::string_view name, std::string_view summary, std::string_view short_name = {}) {
  return {name,
          summary,
          {required(Parameter::Kind::Value, "other")},
          [](First x, Rest a) -> OpResults { return Function(x, a.operand("other")); },
          Effect::Computes,
          short_name};
}

OpEntries arithmetic_entries();
OpEntries function_entries();
OpEntries conversion_entries();
OpEntries logic_entries();
OpEntries activation_entries();
OpEntries transpose_entries();
OpEntries tile_entries();
OpEntries reshape_entries();
OpEntries slice_entries();
OpEntries pad_entries();
OpEntries concat_entries();
OpEntries pixel_shuffle_entries();
OpEntries triangle_entries();
OpEntries gather_entries();
OpEntries scatter_entries();
OpEntries reduce_entries();
OpEntries softmax_entries();
OpEntries cumsum_entries();
OpEntries top_k_entries();
OpEntries matmul_entries();
OpEntries einsum_entries();
OpEntries conv_entries();
OpEntries pool_entries();
OpEntries normalization_entries();
OpEntries resize_entries();
OpEntries letterbox_entries();
OpEntries blur_entries();
OpEntries grid_sample_entries();
OpEntries image_entries();
OpEntries fft_entries();
OpEntries stft_entries();
OpEntries random_entries();
OpEntries det_entries();
OpEntries attention_entries();
OpEntries roi_align_entries();
OpEntries deform_conv_entries();
OpEntries col2im_entries();
OpEntries affine_grid_entries();
OpEntries reverse_sequence_entries();
OpEntries compaction_entries();
OpEntries suppression_entries();
OpEntries quantization_entries();
OpEntries creation_entries();
OpEntries roll_entries();
OpEntries sort_entries();
OpEntries histogram_entries();
OpEntries box_entries();
OpEntries mark_entries();
OpEntries box_filter_entries();
OpEntries median_entries();
OpEntries bilateral_entries();
OpEntries guided_entries();
OpEntries gradient_entries();
OpEntries lut_entries();
OpEntries composite_entries();
OpEntries warp_entries();
OpEntries similarity_entries();

}  // namespace tessera::ops
