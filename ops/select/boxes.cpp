#include "ops/select/boxes.hpp"

#include <tessera/ops/detection.hpp>

#include "ops/support/entries.hpp"
#include "ops/support/remap.hpp"

namespace tessera {

using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

Value ops::intersection_over_union(const BoxCorners& a, const BoxCorners& b) {
  const auto area = [](const BoxCorners& box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto common = [&](int axis) {
    return max(min(a.at(axis + 2), b.at(axis + 2)) - max(a.at(axis), b.at(axis)), 0.0F);
  };
  const Value shared = common(0) * common(1);
  return select(!is_nan(shared) && shared > 0.0F, shared / (area(a) + area(b) - shared), 0.0F);
}

namespace {

void require_boxes(std::string_view op, const Tensor& boxes, int least_rank) {
  require_real(op, boxes);
  require(boxes.rank() >= least_rank && boxes.shape()[-1] == 4,
          "{}: the boxes are {}, but must be [..., {}4]", op, boxes.shape(), least_rank > 1 ? "N, " : "");
}

/// One of the four numbers of the box that `at` lies in.
Value number_of(Invocation& in, int input, const Index& at, const glsl::Coord& which) {
  const Index source = with_coord(at, static_cast<int>(at.size()) - 1, which);
  return convert(in.read(input, broadcast_index(source, in.input_shape(input))), glsl::Type::Float);
}

struct ConvertBoxes {
  static constexpr std::string_view name = "convert_boxes";
  BoxFormat from;
  BoxFormat to;

  static TensorType infer(const Tensors& inputs) {
    require_boxes(name, inputs[0], 1);
    return {inputs[0].shape(), float_dtype(inputs[0].dtype())};
  }
  [[nodiscard]] Lowered lower(const Lowering& op) const {
    const auto map = [*this, dtype = op.dtype()](Invocation& in, const Index& at) {
      using enum BoxFormat;
      const Value first = number_of(in, 0, at, at.back() % 2);
      const Value second = number_of(in, 0, at, at.back() % 2 + 2);
      const Value size = from == Corners ? second - first : second;
      const Value low = from == CentreSize ? first - size * 0.5F : first;
      const Value high = from == Corners ? second : first + size * (from == CentreSize ? 0.5F : 1.0F);
      const Value centre = from == CentreSize ? first : low + size * 0.5F;
      return narrow(select(at.back() < 2, to == CentreSize ? centre : low, to == Corners ? high : size),
                    dtype);
    };
    return glsl::map_kernel(name, {.cost = 2, .reads = 2, .keeps_float32 = true, .coordinate_inputs = 1},
                            map);
  }
};

struct BoxIou {
  static constexpr std::string_view name = "box_iou";

  static TensorType infer(const Tensors& inputs) {
    for (const Tensor& boxes : inputs) require_boxes(name, boxes, 2);
    const auto leading = [&](int input) {
      return sub_shape(inputs[input].shape(), 0, inputs[input].rank() - 2);
    };
    Shape shape = broadcast_shapes(name, leading(0), leading(1));
    for (const Tensor& boxes : inputs) shape.push_back(boxes.shape()[-2]);
    return {shape, DType::Float32};
  }
  static Lowered lower(const Lowering& /*op*/) {
    const auto map = [](Invocation& in, const Index& at) {
      const auto box = [&](int input) {
        const int rows = static_cast<int>(at.size()) - 2;
        const auto number = [&](int which) {
          return number_of(in, input, with_coord(at, rows, at[rows + input]), which);
        };
        return BoxCorners{number(0), number(1), number(2), number(3)};
      };
      return intersection_over_union(box(0), box(1));
    };
    return glsl::map_kernel(name, {.cost = 24, .reads = 4, .coordinate_inputs = 0b11}, map);
  }
};

}  // namespace

Tensor convert_boxes(const Tensor& boxes, BoxFormat from, BoxFormat to) {
  return graph::make(ConvertBoxes{from, to}, {boxes});
}

Tensor box_iou(const Tensor& a, const Tensor& b) { return graph::make(BoxIou{}, {a, b}); }

OpEntries ops::box_entries() {
  const auto format = [](std::string_view name) {
    return Parameter{name,
                     Parameter::Kind::Choice,
                     Parameter::Use::Required,
                     false,
                     {"corners", "corner_size", "centre_size"}};
  };
  return {
      {"convert_boxes",
       "Writes boxes [..., 4] in another form",
       {format("from"), format("to")},
       [](First x, Rest a) -> OpResults {
         return convert_boxes(x, a.choice("from", BoxFormat::Corners), a.choice("to", BoxFormat::Corners));
       }},
      {"box_iou",
       "The intersection over union of each box with each of others",
       {required(Parameter::Kind::File, "others")},
       [](First x, Rest a) -> OpResults { return box_iou(x, a.tensor("others")); }},
  };
}

}  // namespace tessera
