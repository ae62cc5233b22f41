#include "glsl/host.hpp"

#include "tex_util/elements.hpp"
#include "tex_util/require.hpp"

namespace tessera::glsl {
namespace {

class HostInvocation final : public Invocation {
 public:
  HostInvocation(const std::vector<const Array*>& inputs, const Shape& shape)
      : inputs_(inputs), shape_(shape) {}

  Value read(int input, const Index& at) override {
    const Array& array = *inputs_.at(input);
    std::int64_t position = 0;
    for (int axis = 0; axis < array.shape.rank(); ++axis) {
      const std::int64_t index = array.shape[axis] == 1 ? 0 : at[axis].constant();
      if (index < 0 || index >= array.shape[axis]) return convert(0, type_of(array.dtype));
      position = position * array.shape[axis] + index;
    }
    return element_of(array, position);
  }
  [[nodiscard]] int input_count() const override { return static_cast<int>(inputs_.size()); }
  [[nodiscard]] const Shape& input_shape(int input) const override { return inputs_.at(input)->shape; }
  [[nodiscard]] const Shape& output_shape() const override { return shape_; }
  void loop(const Range& range, Values& /*carried*/, const std::function<void(const Coord&)>& body) override {
    for (std::int64_t i = range.begin.constant(); i < range.end.constant(); i += range.step) body(i);
  }
  Value ratio(double number) override { return number; }
  Builder& builder() override {
    fail(ErrorCode::Unsupported, "this kernel writes GLSL, and cannot run on the host");
  }

 private:
  const std::vector<const Array*>& inputs_;
  const Shape& shape_;
};

}  // namespace

Value element_of(const Array& array, std::size_t index) {
  if (is_float(array.dtype)) return load_real(array.bytes, array.dtype, index);
  return convert(load_integer(array.bytes, array.dtype, index), type_of(array.dtype));
}

void set_element(Array& array, std::size_t index, const Value& constant) {
  const Value element = narrow(constant, array.dtype);
  if (is_float(array.dtype)) {
    store_real(array.bytes, array.dtype, index, element.real());
  } else {
    store_integer(array.bytes, array.dtype, index, element.integer());
  }
}

std::vector<Array> run_on_host(const Kernel& kernel, const std::vector<const Array*>& inputs,
                               const Shape& shape, const std::vector<DType>& dtypes) {
  std::vector<Array> results;
  results.reserve(dtypes.size());
  for (const DType dtype : dtypes) results.push_back(Array::zeros(shape, dtype));
  HostInvocation invocation(inputs, shape);
  const std::int64_t elements = shape.elements();
  for (std::int64_t position = 0; position < elements; ++position) {
    Block block{.elements = {unflatten(position, shape)}};
    if (kernel.map) {
      set_element(results[0], position, kernel.map(invocation, block.elements[0]));
      continue;
    }
    for (const Coord& coord : block.elements[0]) block.along.push_back({coord});
    const Values values = kernel.block(invocation, block);
    for (std::size_t output = 0; output < results.size(); ++output)
      set_element(results[output], position, values.at(output));
  }
  return results;
}

}  // namespace tessera::glsl
