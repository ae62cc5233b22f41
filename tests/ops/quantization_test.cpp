#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

using Bytes = std::vector<std::uint8_t>;

TEST_CASE("quantisation goes by tensor, by channel or by block", "[quick][quantization]") {
  const Engine engine = shared_engine(rotated_configurations("quantisation").front());
  const Tensor q = engine.tensor({2, 3}, Bytes{0, 1, 2, 10, 20, 255});
  const auto real = [&](const Quantization& quantization) {
    return read_computed(dequantize(q, quantization)).values<double>();
  };
  CHECK(real({full(engine, {}, 0.5), full(engine, {}, 2)}) == Values{-1, -0.5, 0, 4, 9, 126.5});
  CHECK(real({counting(engine, {2}, 1), engine.tensor({2}, {1, 10}), 0}) == Values{-1, 0, 1, 0, 20, 490});
  CHECK(real({counting(engine, {2, 2}, 1), {}, -1, 2}) == Values{0, 1, 4, 30, 60, 1020});
  CHECK_ERROR(dequantize(q, {counting(engine, {2})}), InvalidArgument, "dequantize", "[2]", "[2, 3]");

  const Tensor x = engine.tensor({6}, {1.0F, 3.0F, 5.0F, -3.0F, 1000.0F, -1000.0F});
  CHECK(values_of(quantize(x, {full(engine, {}, 2.0), full(engine, {}, 1)}, -8, 7)) ==
        Values{1, 3, 3, -1, 7, -8});
}

TEST_CASE("bytes unpack from their lowest bits up", "[quantization]") {
  const Tensor bytes = shared_engine().tensor({2, 2}, Bytes{0x1F, 0x72, 0x80, 0xE4});
  CHECK(read_computed(unpack_bits(bytes, {.size = 3})).values<double>() == Values{15, 1, 2, 0, 8, 4});
  CHECK(values_of(unpack_bits(bytes, {.axis = 0, .is_signed = true})) == Values{-1, 2, 1, 7, 0, 4, -8, -2});
  CHECK(values_of(unpack_bits(bytes, {.bits = 8, .is_signed = true})) == Values{31, 114, -128, -28});
  CHECK(values_of(slice(unpack_bits(bytes, {.bits = 2}), {{1, 2}, {4, 8}})) == Values{0, 1, 2, 3});
  CHECK_ERROR(unpack_bits(bytes, {.bits = 3}), InvalidArgument, "unpack_bits", "3");
}

TEST_CASE("a weight in bytes is read as it is by a convolution and by a product", "[quantization]") {
  const int bits = GENERATE(8, 4);
  const bool convolves = GENERATE(true, false);
  const Engine engine = make_engine();
  // Each field is 1.
  const Shape stored = convolves ? Shape{32, 32 * bits / 8, 3, 3} : Shape{32, 288 * bits / 8};
  const Tensor bytes = engine.tensor(stored, Bytes(stored.elements(), bits == 8 ? 1 : 0x11));
  const Tensor weights = dequantize(unpack_bits(bytes, {.bits = bits, .axis = 1, .is_signed = true}),
                                    {counting(engine, {32}, 0, 0.125), {}, 0});
  const Tensor x = engine.input(convolves ? Shape{1, 32, 3, 3} : Shape{1, 288});
  const Plan plan =
      engine.compile({x}, {convolves ? conv(x, weights) : matmul(x, weights, {.transpose_b = true})});
  CHECK(values_of(plan.run({ones(engine, x.shape())})[0]) == sequence(32, 0, 36));
  CHECK(std::cmp_less_equal(unstable::memory(plan).constant_bytes, stored.elements() + 512));
}

}  // namespace
}  // namespace tessera::testing
