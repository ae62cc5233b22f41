#include "ops/model/tflite/weights.hpp"

#include <array>
#include <numeric>
#include <utility>

#include "tex_util/arithmetic.hpp"

namespace tessera::models::detail::tflite {
namespace {

constexpr std::size_t max_setting_bytes = 256;

struct FileType {
  ElementType type;
  std::string_view unsupported_name;
};

/// In the order of TFLite's numbers.
constexpr auto file_types = [] {
  using enum ElementType;
  return std::to_array<FileType>({{Float32},
                                  {Float16},
                                  {Int32},
                                  {UInt8},
                                  {Int64},
                                  {Undefined, "string"},
                                  {Bool},
                                  {Int16},
                                  {Undefined, "complex64"},
                                  {Int8},
                                  {Float64},
                                  {Undefined, "complex128"},
                                  {UInt64},
                                  {Undefined, "resource"},
                                  {Undefined, "variant"},
                                  {UInt32},
                                  {UInt16},
                                  {Int4},
                                  {BFloat16},
                                  {Undefined, "int2"},
                                  {UInt4},
                                  {Undefined, "float8e4m3fn"},
                                  {Undefined, "float8e5m2"}});
}();

/// One of the nested loops that visit a weight's elements in the order in which they are stored.
struct Level {
  std::int64_t extent = 0;
  std::int64_t stride = 0;  ///< In the result.
  bool is_sparse = false;
  Integers segments;  ///< As in compressed sparse rows: where the indices of each outer position start.
  Integers indices;
};

/// Puts stored elements in their places, and holds only a piece of them at a time.
class Unpacker {
 public:
  Unpacker(const FileView& file, std::string_view stored, int bits, std::string_view name)
      : file_(file), rest_(stored), bits_(static_cast<std::size_t>(bits)), name_(name) {}

  void check(bool holds) const {
    if (!holds)
      fail(ErrorCode::BadFormat, "the indices of the sparse weight '{}' do not match its shape", name_);
  }

  Bytes unpack(std::span<const Level> levels, std::uint64_t bytes) && {
    result_.resize(addressable(bytes));
    if (bytes > 0) visit(levels, 0, 0);
    check(rest_.empty() && used_bits_ + 8 > 8 * piece_.size());
    return std::move(result_);
  }

 private:
  void visit(std::span<const Level> levels, std::int64_t position, std::int64_t place) {
    if (levels.empty()) return take(static_cast<std::size_t>(place));
    const Level& level = levels.front();
    if (!level.is_sparse) {
      for (std::int64_t i = 0; i < level.extent; ++i)
        visit(levels.subspan(1), position * level.extent + i, place + i * level.stride);
      return;
    }
    check(position + 1 < std::ssize(level.segments));
    const std::int64_t first = level.segments[position];
    const std::int64_t end = level.segments[position + 1];
    check(first >= 0 && first <= end && end <= std::ssize(level.indices) && end - first <= level.extent);
    for (std::int64_t i = first; i < end; ++i) {
      check(level.indices[i] >= 0 && level.indices[i] < level.extent);
      visit(levels.subspan(1), i, place + level.indices[i] * level.stride);
    }
  }

  void take(std::size_t place) {
    if (used_bits_ == 8 * piece_.size()) {
      constexpr std::size_t piece_bytes = 1 << 20;
      piece_ = file_.copy(rest_.substr(0, piece_bytes));
      rest_.remove_prefix(piece_.size());
      used_bits_ = 0;
    }
    check(used_bits_ + bits_ <= 8 * piece_.size());
    if (bits_ == 4) {
      result_[place / 2] |= (piece_[used_bits_ / 8] >> used_bits_ % 8 & std::byte{15}) << place % 2 * 4;
    } else {
      std::memcpy(&result_[place * (bits_ / 8)], &piece_[used_bits_ / 8], bits_ / 8);
    }
    used_bits_ += bits_;
  }

  const FileView& file_;
  std::string_view rest_;
  std::size_t bits_;
  std::string_view name_;
  Bytes piece_;
  std::size_t used_bits_ = 0;
  Bytes result_;
};

/// Files can be stripped of their names.
std::string name_of(File& file, const schema::Tensor& tensor) {
  const std::string own = file.text(tensor.name());
  return own.empty() ? fmt::format("buffer {}", tensor.buffer()) : own;
}

Integers index_list(File& file, schema::IndexList type, const void* list) {
  using enum schema::IndexList;
  if (list == nullptr) return {};
  if (type == Int32List) return file.numbers(static_cast<const schema::Int32List*>(list)->values());
  if (type == UInt16List) return file.numbers(static_cast<const schema::UInt16List*>(list)->values());
  return type == UInt8List ? file.numbers(static_cast<const schema::UInt8List*>(list)->values()) : Integers();
}

/// From a level for each axis. An axis that is cut into blocks has two, and the file orders them all.
std::vector<Level> sparse_levels(File& file, const schema::Sparsity& sparsity, std::vector<Level> axes,
                                 const Unpacker& unpacker) {
  const Integers order = file.numbers(sparsity.order());
  const Integers blocked = file.numbers(sparsity.blocked_axes());
  const std::int64_t rank = std::ssize(axes);
  unpacker.check(blocked.size() <= axes.size());
  Integers all(axes.size() + blocked.size());
  std::iota(all.begin(), all.end(), 0);
  unpacker.check(std::ranges::is_permutation(order, all) && size_of(sparsity.levels()) == order.size());
  for (const std::int64_t axis : blocked) {
    const auto position = std::ranges::find(order, std::ssize(axes)) - order.begin();
    const std::int64_t block = entry(sparsity.levels(), position, "level").dense_size();
    unpacker.check(axis >= 0 && axis < rank && block > 0 && axes[axis].extent % block == 0);
    axes.push_back({block, axes[axis].stride});
    axes[axis] = {axes[axis].extent / block, axes[axis].stride * std::min(block, axes[axis].extent)};
  }
  std::vector<Level> levels;
  for (const std::int64_t axis : order) {
    const schema::SparseLevel& stored = entry(sparsity.levels(), std::ssize(levels), "level");
    levels.push_back({axes[axis].extent, axes[axis].stride, stored.is_sparse() != 0,
                      index_list(file, stored.segments_type(), stored.segments()),
                      index_list(file, stored.indices_type(), stored.indices())});
  }
  return levels;
}

bool has_scale(const schema::Tensor& tensor) {
  const std::optional<DType> dtype = dtype_for(type_of(tensor));
  if (!dtype || !is_integer(*dtype) || tensor.quantization() == nullptr) return false;
  const List<float>* scale = tensor.quantization()->scale();
  return tensor.quantization()->details_type() != schema::QuantizationDetails::NONE || size_of(scale) > 1 ||
         (size_of(scale) == 1 && scale->Get(0) != 0);
}

/// One if they are all the same.
std::vector<std::int32_t> zero_points_of(File& file, const schema::Tensor& tensor) {
  Integers all = file.numbers(tensor.quantization()->zero_point());
  if (std::ranges::adjacent_find(all, std::not_equal_to()) == all.end()) all.resize(1);
  if (!std::ranges::all_of(all, [](std::int64_t point) { return point >= INT16_MIN && point <= UINT16_MAX; }))
    fail(ErrorCode::BadFormat, "the zero point of '{}' is out of range", name_of(file, tensor));
  return {all.begin(), all.end()};
}

}  // namespace

ElementType type_of(const schema::Tensor& tensor) {
  return tensor.type() < file_types.size() ? file_types[tensor.type()].type : ElementType::Undefined;
}

std::string unsupported_type(const schema::Tensor& tensor) {
  return tensor.type() < file_types.size()
             ? fmt::format("dtype {}", file_types[tensor.type()].unsupported_name)
             : fmt::format("dtype number {}", tensor.type());
}

bool Weights::is_constant(const schema::Tensor& tensor) const {
  if (!file_.data_of(tensor).empty() || tensor.sparsity() != nullptr || tensor.external_buffer() != 0)
    return true;
  return std::ranges::count(file_.numbers(tensor.shape()), 0) > 0;
}

ValueId Weights::add(Value value) {
  graph_.values.push_back(std::move(value));
  return graph_.values.size() - 1;
}

Value Weights::read(const schema::Tensor& tensor, ElementType type, const Integers& order) {
  const std::string name = name_of(file_, tensor);
  const Shape stored = checked_shape(name, file_.numbers(tensor.shape()));
  const std::string_view data = file_.data_of(tensor);
  if (tensor.sparsity() != nullptr) {
    sparse_budget_.take(name, stored);
  } else {
    check_stored_size(name, stored, type, data.size());
  }
  if (!order.empty() && std::ssize(order) != stored.rank())
    fail(ErrorCode::BadFormat, "the weight '{}' is {}, but must have {} axes", name, stored, order.size());

  Shape shape = stored;
  std::vector<Level> levels(static_cast<std::size_t>(stored.rank()));
  std::int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    const int from = order.empty() ? axis : static_cast<int>(order[axis]);
    shape[axis] = stored[from];
    levels[from] = {shape[axis], stride};
    stride *= shape[axis];
  }
  if (!file_.source().reads_weights) return unread_weight(shape, type);

  file_.spend(data.size());
  Unpacker unpacker(file_.source().file, data, stored_bits(type), name);
  if (tensor.sparsity() != nullptr) {
    levels = sparse_levels(file_, *tensor.sparsity(), std::move(levels), unpacker);
  } else {
    std::erase_if(levels, [](const Level& level) { return level.extent == 1; });
    if (std::ranges::is_sorted(levels, std::greater(), &Level::stride))
      return weight_of(shape, type, file_.source().file.copy(data));
  }
  return weight_of(shape, type, std::move(unpacker).unpack(levels, stored_size(shape, type)));
}

ValueId Weights::constant(const schema::Tensor& tensor, const Integers& order, bool is_signed) {
  const ElementType type = is_signed ? ElementType::Int8 : type_of(tensor);
  if (type == ElementType::Undefined) return add({.unsupported = unsupported_type(tensor)});
  if (tensor.external_buffer() != 0) return add({.unsupported = "weights in other files"});
  const auto [known, is_new] = constants_.try_emplace(
      {tensor.buffer(), tensor.sparsity(), type, file_.numbers(tensor.shape()), order});
  if (!is_new) return known->second;
  Value value = read(tensor, type, order);
  value.name = name_of(file_, tensor);
  // Only its storage is narrow: what is computed from it is not rounded.
  if (type == ElementType::Float16) value.type = ElementType::Float32;
  return known->second = add(std::move(value));
}

std::optional<std::vector<double>> Weights::setting(const schema::Tensor& tensor) {
  const ElementType type = type_of(tensor);
  const std::string_view data = file_.data_of(tensor);
  if (type == ElementType::Undefined || data.size() > max_setting_bytes || tensor.sparsity() != nullptr ||
      tensor.external_buffer() != 0)
    return std::nullopt;
  const std::string name = name_of(file_, tensor);
  const Shape shape = checked_shape(name, file_.numbers(tensor.shape()));
  check_stored_size(name, shape, type, data.size());
  return decode_elements(shape, type, file_.source().file.copy(data)).values<double>();
}

template <class T>
ValueId Weights::shared_list(std::map<std::string, ValueId>& known, const std::vector<T>& numbers) {
  const auto [found, is_new] =
      known.try_emplace({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)});
  if (is_new)
    found->second = add(constant_of(numbers.size() == 1 ? Shape{} : Shape{std::ssize(numbers)}, numbers));
  return found->second;
}

/// Writers differ in the shape that they give it.
ValueId Weights::by_block(const schema::Tensor& parameter, const schema::Tensor& tensor, std::int64_t block) {
  const std::string name = name_of(file_, tensor);
  Shape shape = checked_shape(name, file_.numbers(tensor.shape()));
  if (block <= 0 || shape.rank() == 0)
    fail(ErrorCode::BadFormat, "'{}' cannot have blocks of {}", name, block);
  shape[-1] = ceil_div(shape[-1], block);
  const ValueId flat = constant(parameter);
  Value& value = graph_.values[flat];
  if (!value.constant || value.constant->shape == shape) return flat;
  const ElementType type = type_of(parameter);
  const std::string_view data = file_.data_of(parameter);
  check_stored_size(value.name, shape, type, data.size());
  if (!file_.source().reads_weights) return flat;
  file_.spend(data.size());
  Value shaped = weight_of(shape, type, file_.source().file.copy(data));
  shaped.type = value.type;
  return add(std::move(shaped));
}

std::optional<Scaling> Weights::scaling(const schema::Subgraph& subgraph, const schema::Tensor& tensor) {
  if (!has_scale(tensor)) return std::nullopt;
  const schema::Quantization& stored = *tensor.quantization();
  if (const schema::Blockwise* blocks = stored.details_as_Blockwise()) {
    const auto parameter = [&](std::int32_t index) {
      return by_block(entry(subgraph.tensors(), index, "tensor"), tensor, blocks->size());
    };
    return Scaling{parameter(blocks->scales()),
                   blocks->zero_points() < 0 ? no_value : parameter(blocks->zero_points()),
                   std::int64_t{size_of(tensor.shape())} - 1, blocks->size()};
  }
  if (stored.details_type() != schema::QuantizationDetails::NONE)
    return Scaling{add({.unsupported = "custom quantisation, or that along several axes"})};
  const bool has_axis = stored.scale()->size() > 1 && size_of(tensor.shape()) > 1;
  return Scaling{shared_list(scales_, file_.numbers<float>(stored.scale())),
                 shared_list(zero_points_, zero_points_of(file_, tensor)), has_axis ? stored.axis() : 0};
}

std::optional<PortQuantization> Weights::port_quantization(const schema::Tensor& tensor) {
  using enum ElementType;
  if (!has_scale(tensor) || size_of(tensor.quantization()->scale()) != 1) return std::nullopt;
  const ElementType type = type_of(tensor);
  const std::int64_t levels = std::int64_t{1} << std::min(stored_bits(type), 32);
  const std::int64_t low = type == UInt4 || type == UInt8 || type == UInt16 ? 0 : -levels / 2;
  return PortQuantization{tensor.quantization()->scale()->Get(0), zero_points_of(file_, tensor).front(),
                          static_cast<int>(low), static_cast<int>(low + levels - 1)};
}

}  // namespace tessera::models::detail::tflite
