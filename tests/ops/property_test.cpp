#include <rapidcheck.h>

#include <cmath>
#include <cstdlib>

#include <tessera/ops.hpp>

#include "tests/ops/compare.hpp"
#include "tests/ops/reference/ops.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {
namespace {

TEST_CASE("transpose and tile agree with the reference in folded textures") {
  const Configuration configuration = GENERATE(from_range(rotated_configurations("properties")));
  CAPTURE(configuration);
  EngineOptions options = engine_options(configuration);
  options.limits.texture_size = 16;
  const Engine engine = make_engine(options);
  setenv("RC_PARAMS", exhaustive() ? "seed=1 max_success=200" : "seed=1 max_success=30", 0);
  CHECK(rc::check([&] {
    const auto pick = [](int low, int high) {
      return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
    };
    const int rank = pick(0, max_rank);
    const auto dtype = static_cast<DType>(pick(0, static_cast<int>(DType::Complex64)));
    reference::Sizes shape;
    Shape repeats;
    Axes permutation;
    // The result has at most 40,000 elements, which 256 layers of 16x16 hold in any layout.
    for (int axis = 0, room = 40000; axis < rank; ++axis) {
      const int share = static_cast<int>(std::pow(room, 1.0 / (rank - axis)));
      const int size = pick(1, std::min(share, 45));
      const int times = pick(1, std::min(share / size, 3));
      room /= size * times;
      shape.push_back(size);
      repeats.push_back(times);
      permutation.insert(permutation.begin() + pick(0, axis), axis);
    }
    std::mt19937 random(pick(0, 1000));
    const auto values = random_values(random, shape, dtype, 0, dtype == DType::Int32 ? 2e9 : 255,
                                      configuration.precision == Precision::Float16);
    const Tensor x = upload_poisoned(engine, values);
    const auto expected = transpose(tile(values, repeats), permutation);
    const Tensor tiled = tile(x, repeats);
    if (*rc::gen::arbitrary<bool>()) tiled.eval();
    RC_ASSERT(difference(transpose(tiled, permutation).read_array(), expected) == "");
  }));
  CHECK(engine.statistics().passes > 0);
}

}  // namespace
}  // namespace tessera::testing
