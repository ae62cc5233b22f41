#include "tests/ops/cases.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

using enum Accuracy;
using enum DType;

constexpr std::initializer_list<DType> every_dtype{Float32, Float16, Int32, Int64, UInt8, Boolean, Complex64};

Input rank8() { return floats({2, 1, 3, 2, 1, 2, 3, 3}); }

TEST_CASE("movement keeps the bits of every dtype", "[quick]") {
  for (const DType dtype : every_dtype) {
    const Input x = typed(dtype, {3, 5, 7});
    check_cases({
        {OP(transpose(a, {2, 0, 1})), Exact, {x}},
        {OP(tile(a, {2, 1, 3})), Exact, {x}},
        {OP(pad(concat({flip(a), slice(a, 1, {1, 4})}, 1), {{0, 1}, {1, 0}, {2, 1}})), Exact, {x}},
        {OP(gather(a, b, 2)), Exact, {x, integers({3}, -7, 6)}},
    });
  }
  check_cases({{OP(transpose(tile(reshape(a, {2, 3}), {1, 2}))),
                Exact,
                {listed({not_a_number, inf, -inf, 3.4e38, 1.2e-38, 1.0000001})},
                true}});
}

TEST_CASE("transpose and tile at ranks 0 to 8") {
  check_cases({
      {OP(transpose(a)), Exact, {floats({})}},
      {OP(transpose(a)), Exact, {floats({7})}},
      {OP(transpose(a)), Exact, {floats({5, 7})}},
      {OP(transpose(a)), Exact, {floats({6, 8})}},
      {OP(transpose(a)), Exact, {floats({0, 3})}},
      {OP(transpose(a, {0, -1, -2})), Exact, {odd()}},
      {OP(transpose(a, {0, 3, 1, 2})), Exact, {floats({2, 5, 7, 3})}},
      {OP(transpose(a)), Exact, {rank8()}},
      {OP(transpose(a, {3, 7, 0, 5, 1, 6, 2, 4})), Exact, {rank8()}},
      {OP(tile(a, Shape())), Exact, {floats({})}},
      {OP(tile(a, {3})), Exact, {floats({7})}},
      {OP(tile(a, {2, 3})), Exact, {floats({4, 6})}},
      {OP(tile(a, {2, 0})), Exact, {floats({3, 5})}},
      {OP(tile(a, {1, 2, 1, 1, 3, 1, 2, 2})), Exact, {rank8()}},
      {OP(tile(transpose(a), {2, 3})), Exact, {floats({5, 7})}},
  });
}

TEST_CASE("reshaping") {
  check_cases({
      {OP(reshape(a, {7, 15})), Exact, {odd()}},
      {OP(reshape(a, {-1})), Exact, {odd()}},
      {OP(reshape(a, {5, -1, 3, 1})), Exact, {odd()}},
      {OP(reshape(a, {8, 6})), Exact, {floats({2, 4, 6})}},
      {OP(reshape(a, {4, 12})), Exact, {floats({2, 4, 6})}},
      {OP(reshape(a, {9, 24})), Exact, {rank8()}},
      {OP(reshape(a, {3, 0})), Exact, {floats({0, 5})}},
      {OP(reshape(a, {})), Exact, {floats({1, 1})}},
      {OP(reshape(transpose(reshape(a, {21, 5})), {3, 35})), Exact, {odd()}},
      {OP(squeeze(a)), Exact, {floats({1, 5, 1, 3, 1})}},
      {OP(squeeze(a, {0, -1})), Exact, {floats({1, 5, 1, 3, 1})}},
      {OP(unsqueeze(a, {-1, 1})), Exact, {odd()}},
      {OP(broadcast_to(a, {2, 3, 5, 7})), Exact, {floats({3, 1, 7})}},
      {OP(broadcast_to(a, {3, 5})), Exact, {floats({})}},
  });
}

TEST_CASE("slices") {
  check_cases({
      {OP(slice(a, {{1, 3}})), Exact, {odd()}},
      {OP(slice(a, {{1, 3}}) * 2), Exact, {odd()}},
      {OP(slice(a, 0, {2, 5})), Exact, {floats({9, 7})}},
      {OP(slice(a, 0, {1, 4})), Exact, {floats({9, 7})}},
      {OP(sum(slice(a, 0, {2, 5}))), Summed, {floats({9, 7})}},
      {OP(slice(a, {{}, {1, -1}, {2, 100}})), Exact, {odd()}},
      {OP(slice(a, {{.step = 2}, {-100, 4, 3}, {1, {}, 2}})), Exact, {odd()}},
      {OP(slice(a, {{.step = -1}, {3, 0, -2}, {100, -100, -3}})), Exact, {odd()}},
      {OP(slice(a, -1, {5, 2})), Exact, {odd()}},
      {OP(slice(a, 6, {1, 3})), Exact, {rank8()}},
      {OP(flip(a)), Exact, {odd()}},
      {OP(flip(a, {-1})), Exact, {floats({4, 6})}},
      {OP(split(a, {2, 0, 5}, 2)[2]), Exact, {odd()}},
      {OP(split_evenly(a, 3, -1)[1]), Exact, {floats({5, 9})}},
  });
}

TEST_CASE("joining") {
  check_cases({
      {OP(concat({a, b})), Exact, {odd(), floats({2, 5, 7})}},
      {OP(concat({a, b, a}, 1)), Exact, {odd(), floats({3, 2, 7})}},
      {OP(concat({a, b, c}, -1)), Exact, {odd(), floats({3, 5, 0}), floats({3, 5, 1})}},
      {OP(concat({a, b}, -1)), Exact, {floats({4, 6}), floats({4, 2})}},
      {OP(concat({a, b})), Exact, {typed(UInt8, {5}), typed(Int32, {3})}},
      {OP(concat({a, b}, 4)), Exact, {rank8(), rank8()}},
      {OP(concat({slice(a, 1, {1}), slice(a, 1, {0, 1})}, 1)), Exact, {floats({3, 9})}},
      {OP(stack({a, b, a})), Exact, {floats({}), floats({})}},
      {OP(stack({a, b, c}, -1)), Exact, {odd(), odd(), odd()}},
  });
}

TEST_CASE("padding") {
  check_cases({
      {OP(pad(a, {{1, 0}, {2, 1}, {1, 3}})), Exact, {odd()}},
      {OP(pad(a, {{0, 0}, {2, 2}}, {.value = -inf})), Exact, {floats({4, 6})}},
      {OP(pad(a, {{1, 2}}, {.value = b})), Exact, {typed(Int32, {5}), typed(Int32, {})}},
      {OP(pad(a, {{1, 1}, {0, 0}})), Exact, {floats({0, 4})}},
      {OP(pad(a, {{0, 0}, {-1, 2}, {3, -2}})), Exact, {odd()}},
      {OP(pad(a, {{1, 0}, {2, 9}, {1, 3}}, {PadMode::Edge})), Exact, {odd()}},
      {OP(pad(a, {{1, 2}, {2, 1}, {6, 3}}, {PadMode::Reflect})), Exact, {odd()}},
      {OP(pad(a, {{2, 3}, {11, 9}}, {PadMode::Reflect})), Exact, {floats({1, 3})}},
      {OP(pad(a, {{1, 0}, {12, 1}, {1, 15}}, {PadMode::Wrap})), Exact, {odd()}},
      {OP(pad(a, {{-1, 3}, {4, -2}}, {PadMode::Wrap})), Exact, {floats({5, 7})}},
  });
}

TEST_CASE("blocks and triangles") {
  check_cases({
      {OP(depth_to_space(a, 2)), Exact, {floats({2, 12, 3, 5})}},
      {OP(depth_to_space(a, 3, {BlockOrder::ChannelFirst})), Exact, {floats({1, 18, 3, 5})}},
      {OP(depth_to_space(a, 2, {.channels_last = true})), Exact, {floats({1, 3, 5, 12})}},
      {OP(space_to_depth(a, 3)), Exact, {floats({2, 2, 9, 3})}},
      {OP(space_to_depth(a, 2, {BlockOrder::ChannelFirst, true})), Exact, {floats({1, 6, 10, 3})}},
      {OP(triu(a)), Exact, {odd()}},
      {OP(triu(a, -2)), Exact, {typed(Int32, {7, 5})}},
      {OP(tril(a, 1)), Exact, {odd()}},
      {OP(tril(reshape(a, {2, 2}), -1)), Exact, {listed({not_a_number, inf, 1, not_a_number})}},
  });
}

TEST_CASE("gathers, where an index out of range gives zero") {
  const Input far = listed({2147483647, -2147483647, 5, -6, 4, -5, 1073741824}, Int32);
  check_cases({
      {OP(gather(a, b)), Exact, {odd(), integers({2, 3}, -3, 2)}},
      {OP(gather(a, b, 1)), Exact, {odd(), far}},
      {OP(gather(a, b, -1)), Exact, {odd(), integers({}, 0, 6)}},
      {OP(gather(a, b, 6)), Exact, {rank8(), {Int64, {5}, -3, 2}}},
      {OP(gather(a, b)), Exact, {floats({256}), typed(UInt8, {5, 7})}},
      {OP(gather(a, b)), Exact, {odd(), integers({0})}},
      {OP(gather_elements(a, b, 1)), Exact, {odd(), integers({2, 9, 7}, -7, 6)}},
      {OP(gather_elements(a, b, -1)), Exact, {typed(Int32, {5, 7}), integers({5, 3}, 0, 6)}},
      {OP(gather_nd(a, b)), Exact, {odd(), integers({5, 3, 2}, -4, 4)}},
      {OP(gather_nd(a, b)), Exact, {odd(), integers({9, 3}, 0, 2)}},
      {OP(gather_nd(a, b, 1)), Exact, {odd(), integers({3, 3, 1}, -5, 5)}},
  });
}

TEST_CASE("scatters, where the last update wins and an index out of range does nothing") {
  const std::vector<Input> elements{odd(), integers({2, 9, 7}, -7, 6), floats({2, 9, 7}, -1.5, 1.5)};
  const std::vector<Input> slices{odd(), integers({3, 5, 2}, -4, 4), floats({3, 5, 7}, -1.5, 1.5)};
  check_cases({
      {OP(scatter_elements(a, b, c, 1)), Exact, elements},
      {OP(scatter_elements(a, b, c, 1, ScatterMode::Add)), Summed, elements},
      {OP(scatter_elements(a, b, c, 1, ScatterMode::Multiply)), Summed, elements},
      {OP(scatter_elements(a, b, c, 1, ScatterMode::Min)), Exact, elements},
      {OP(scatter_elements(a, b, c, -2, ScatterMode::Max)), Exact, elements},
      {OP(scatter_elements(a, b, c)), Exact, {typed(Int32, {5}), integers({9}, 0, 3), typed(Int32, {9})}},
      {OP(scatter_elements(a, b, c)),
       Exact,
       {typed(Complex64, {5}), integers({3}, 0, 4), typed(Complex64, {3})}},
      {OP(scatter_nd(a, b, c)), Exact, slices},
      {OP(scatter_nd(a, b, c, ScatterMode::Add)), Summed, slices},
      {OP(scatter_nd(a, b, c, ScatterMode::Max)), Exact, slices},
      {OP(scatter_nd(a, b, c)), Exact, {typed(UInt8, {5, 7}), integers({9, 2}, -8, 7), typed(UInt8, {9})}},
  });
  check_large_cases({{OP(scatter_elements(a, b, c, 0, ScatterMode::Add)),
                      Exact,
                      {integers({11}), integers({70001}, 0, 10), integers({70001})}}});
}

}  // namespace
}  // namespace tessera::testing
