#include <algorithm>
#include <iterator>

#include "ops/support/entries.hpp"
#include "tex_util/require.hpp"

namespace tessera::ops {

Parameter dtype_choice() {
  return choice("dtype", {"float32", "float16", "int32", "int64", "uint8", "bool", "complex64"});
}

Parameter interpolation_choice() { return choice("mode", {"nearest", "linear", "cubic", "lanczos"}); }

Parameter edge_choice() { return choice("edge", {"clamp", "wrap", "mirror", "constant"}); }

Parameter layout_choice() { return choice("layout", {"auto", "hwc", "chw", "nhwc", "nchw"}); }

std::vector<Padding> padding_pairs(const std::vector<std::int64_t>& amounts) {
  if (amounts.size() == 1) return {{amounts[0], amounts[0]}};
  if (amounts.size() % 2 != 0)
    throw unstable::ArgumentError(
        fmt::format("padding is two numbers for each axis, not {} in all", amounts.size()));
  std::vector<Padding> padding;
  for (std::size_t i = 0; i < amounts.size(); i += 2) padding.emplace_back(amounts[i], amounts[i + 1]);
  return padding;
}

}  // namespace tessera::ops

namespace tessera::unstable {
namespace {

OpFamily family(std::string_view title, std::initializer_list<ops::OpEntries (*)()> sources) {
  OpFamily joined{title};
  for (const auto source : sources) std::ranges::move(source(), std::back_inserter(joined.ops));
  return joined;
}

}  // namespace

std::span<const OpFamily> op_families() {
  using namespace ops;
  static const std::vector<OpFamily> families{
      family("Arithmetic and functions", {arithmetic_entries, function_entries, conversion_entries}),
      family("Comparisons, logic and bits", {logic_entries}),
      family("Activations", {activation_entries}),
      family("Movement", {transpose_entries, tile_entries, reshape_entries, slice_entries, roll_entries,
                          pad_entries, concat_entries, pixel_shuffle_entries, triangle_entries,
                          gather_entries, scatter_entries, reverse_sequence_entries}),
      family("Reductions", {reduce_entries, softmax_entries, cumsum_entries}),
      family("Sorting and counting", {top_k_entries, sort_entries, histogram_entries}),
      family("Selections", {compaction_entries}),
      family("Detection", {box_entries, suppression_entries, mark_entries}),
      family("Products and layers",
             {matmul_entries, einsum_entries, det_entries, conv_entries, deform_conv_entries, col2im_entries,
              pool_entries, normalization_entries, attention_entries, quantization_entries}),
      family("Resampling", {resize_entries, letterbox_entries, warp_entries, similarity_entries,
                            grid_sample_entries, affine_grid_entries, roi_align_entries}),
      family("Filters", {blur_entries, box_filter_entries, median_entries, bilateral_entries, guided_entries,
                         gradient_entries}),
      family("Colours", {image_entries, lut_entries, composite_entries}),
      family("Signals", {fft_entries, stft_entries}),
      family("Creation", {creation_entries, random_entries}),
  };
  return families;
}

const OpEntry* find_op(std::string_view name) {
  for (const OpFamily& family : op_families()) {
    for (const OpEntry& op : family.ops) {
      if (op.name == name || (op.short_name == name && !name.empty())) return &op;
    }
  }
  return nullptr;
}

OpResults::OpResults(Tensor tensor) : tensors{std::move(tensor)}, names{""} {}

OpResults::OpResults(std::vector<Tensor> pieces) : tensors(std::move(pieces)) {
  for (std::size_t i = 0; i < tensors.size(); ++i) names.push_back(std::to_string(i));
}

OpResults::OpResults(std::vector<Tensor> several, std::vector<std::string> their_names)
    : tensors(std::move(several)), names(std::move(their_names)) {}

OpResults::OpResults(Selection selection)
    : tensors{std::move(selection.values), std::move(selection.indices)}, names{"values", "indices"} {}

OpResults::OpResults(Counted counted)
    : tensors{std::move(counted.values), std::move(counted.count)}, names{"values", "count"} {}

std::span<const OpArguments::Item> OpArguments::items(std::string_view name) const {
  const auto found = items_.find(name);
  return found == items_.end() ? std::span<const Item>() : found->second;
}

int OpArguments::integer(std::string_view name, int otherwise) const {
  return items(name).empty() ? otherwise : static_cast<int>(integers(name).front());
}

std::optional<int> OpArguments::optional_integer(std::string_view name) const {
  return items(name).empty() ? std::nullopt : std::optional(integer(name));
}

std::vector<std::int64_t> OpArguments::integers(std::string_view name) const {
  std::vector<std::int64_t> values;
  for (const Item& item : items(name)) {
    const auto* number = std::get_if<Number>(&item);
    if (number == nullptr || is_float(number->dtype()))
      throw ArgumentError(fmt::format("{} must be whole numbers", name));
    values.push_back(number->integer());
  }
  return values;
}

Axes OpArguments::axes(std::string_view name) const {
  const std::vector<std::int64_t> numbers = integers(name);
  return {numbers.begin(), numbers.end()};
}

AxesOrAll OpArguments::axes_or_all(std::string_view name) const {
  return items(name).empty() ? AxesOrAll(all_axes) : axes(name);
}

float OpArguments::real(std::string_view name, float otherwise) const {
  return items(name).empty() ? otherwise : reals(name).front();
}

std::vector<float> OpArguments::reals(std::string_view name) const {
  std::vector<float> values;
  for (const Item& item : items(name)) values.push_back(static_cast<float>(std::get<Number>(item).real()));
  return values;
}

Operand OpArguments::operand(std::string_view name, Number otherwise) const {
  if (const Tensor given = tensor(name)) return given;
  return items(name).empty() ? otherwise : std::get<Number>(items(name).front());
}

Tensor OpArguments::tensor(std::string_view name) const {
  const Tensor* given = items(name).empty() ? nullptr : std::get_if<Tensor>(&items(name).front());
  return given != nullptr ? *given : Tensor();
}

std::vector<Tensor> OpArguments::tensors(const Tensor& first, std::string_view name) const {
  std::vector<Tensor> all{first};
  for (const Item& item : items(name)) all.push_back(std::get<Tensor>(item));
  return all;
}

}  // namespace tessera::unstable
