// With points as complex numbers, a similarity is z -> a z + t, and the least squares have a closed form.

#include <tessera/ops/warp.hpp>

#include "ops/image/picture.hpp"

namespace tessera {

using glsl::Coord;
using glsl::Index;
using glsl::Invocation;
using glsl::Value;
using namespace ops;

namespace {

struct FitSimilarity {
  static constexpr std::string_view name = "fit_similarity";

  /// The six numbers of the matrix that `at` lies in.
  static glsl::Values fit(Invocation& in, const Index& at) {
    const std::int64_t count = in.input_shape(0)[-2];
    // x and y of `from`, and then of `to`.
    const auto read = [&](const Coord& point, int which) {
      Index source(at.begin(), at.end() - 2);
      source.insert(source.end(), {point, which % 2});
      return read_float(in, which / 2, broadcast_index(source, in.input_shape(which / 2)));
    };
    // Taken from the first point, so that points which coincide leave exactly 0.
    const auto offset = [&](const Coord& point, int which) { return read(point, which) - read(0, which); };
    glsl::Values means(4, 0.0F);
    in.loop({1, count}, means, [&](const Coord& point) {
      for (int i = 0; i < 4; ++i)
        means[i] = means[i] + offset(point, i) * in.ratio(1 / static_cast<double>(count));
    });
    glsl::Values sums(3, 0.0F);
    in.loop({0, count}, sums, [&](const Coord& point) {
      const auto centred = [&](int i) { return offset(point, i) - means[i]; };
      sums = {sums[0] + centred(0) * centred(2) + centred(1) * centred(3),
              sums[1] + centred(0) * centred(3) - centred(1) * centred(2),
              sums[2] + centred(0) * centred(0) + centred(1) * centred(1)};
    });
    const Value cosine = select(equal(sums[2], 0.0F), 0.0F, sums[0] / sums[2]);
    const Value sine = select(equal(sums[2], 0.0F), 0.0F, sums[1] / sums[2]);
    const auto centre = [&](int i) { return read(0, i) + means[i]; };
    return {cosine, -sine,  centre(2) - cosine * centre(0) + sine * centre(1),
            sine,   cosine, centre(3) - sine * centre(0) - cosine * centre(1)};
  }

  static TensorType infer(const Tensors& inputs) {
    const Shape& from = inputs[0].shape();
    const Shape& to = inputs[1].shape();
    require(from.rank() >= 2 && to.rank() >= 2 && from[-1] == 2 && to[-1] == 2 && from[-2] == to[-2] &&
                from[-2] > 0,
            "{}: the points {} and {} must both be [..., K, 2], with one at least", name, from, to);
    if (from[-2] >= glsl::max_loop_steps / 2)
      fail(ErrorCode::LimitExceeded, "{}: there are {} points, and the limit is {}", name, from[-2],
           glsl::max_loop_steps / 2 - 1);
    const Shape shape = broadcast_shapes(name, from, to);
    return {replace_axes(shape, shape.rank() - 2, shape.rank(), {2, 3}), DType::Float32};
  }

  static Lowered lower(const Lowering& op) {
    const auto function = [](Invocation& in, const glsl::Block& block) {
      glsl::Values results;
      for (const Index& at : block.elements)
        results.push_back(pick(at[at.size() - 2] * 3 + at.back(), fit(in, at)));
      return results;
    };
    const auto reads = static_cast<double>(4 * op[0].shape()[-2]);
    return glsl::block_kernel(name, {.reads = reads, .keeps_float32 = true, .coordinate_inputs = 0b11},
                              function);
  }
};

}  // namespace

Tensor fit_similarity(const Tensor& from, const Tensor& to) {
  require_real(FitSimilarity::name, from);
  require_real(FitSimilarity::name, to);
  return graph::make(FitSimilarity{}, {from, to});
}

OpEntries ops::similarity_entries() {
  return {
      {"fit_similarity",
       "The matrix that turns, scales and shifts the points in x onto others",
       {required(Parameter::Kind::File, "to")},
       [](First x, Rest a) -> OpResults { return fit_similarity(x, a.tensor("to")); }},
  };
}

}  // namespace tessera
