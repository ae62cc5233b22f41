#include <cmath>
#include <complex>
#include <thread>

#include <tessera/ops.hpp>
#include <tessera/unstable/inspect.hpp>

#include "tests/support/support.hpp"
#include "tests/support/values.hpp"

namespace tessera::testing {
namespace {

/// Bytes that are valid in `dtype`, differ between elements, and survive float16 storage.
Array sample(const Shape& shape, DType dtype) {
  Array array{shape, dtype, {}};
  const auto append = [&](auto value) {
    for (const std::byte byte : std::as_bytes(std::span(&value, 1))) array.bytes.push_back(byte);
  };
  for (std::int32_t i = 0; i < shape.elements(); ++i) {
    const float real = static_cast<float>(i % 2000 - 9) / 4;
    if (dtype == DType::Float32) append(real);
    if (dtype == DType::Float16) append(to_float16_bits(real));
    if (dtype == DType::Int32) append(i % 2 == 0 ? INT32_MAX - i : INT32_MIN + i - 1);
    if (dtype == DType::Int64) append(std::int64_t{-16777217} - i);
    if (dtype == DType::UInt8) append(static_cast<std::uint8_t>(255 - i));
    if (dtype == DType::Boolean) append(i % 3 == 0);
    if (dtype == DType::Complex64) append(std::complex(real, 1 - real));
  }
  return array;
}

bool operator==(const Array& a, const Array& b) {
  return a.shape == b.shape && a.dtype == b.dtype && a.bytes == b.bytes;
}

std::uint32_t texture_of(const Tensor& tensor) { return unstable::physical_texture(tensor).value().name; }

TEST_CASE("every dtype and rank goes into a texture and comes back", "[quick]") {
  for (const Configuration& configuration : rotated_configurations("round trip")) {
    for (const int channels : {4, 1}) {
      EngineOptions options = engine_options(configuration);
      if (channels == 1) options.layout = Layout::Unpacked;
      options.unpacked_channels = channels;
      options.limits.texture_size = 16;
      const Engine engine = make_engine(options);
      for (int dtype = 0; dtype <= static_cast<int>(DType::Complex64); ++dtype) {
        for (const Shape& shape :
             {Shape{}, Shape{7}, Shape{2, 0}, Shape{37, 41}, Shape{2, 1, 3, 1, 2, 1, 3, 5}}) {
          const Array array = sample(shape, static_cast<DType>(dtype));
          CAPTURE(configuration, channels, shape, array.dtype);
          const Tensor x = engine.tensor(array).eval();
          CHECK((x.read_array() == array));
          if (shape.rank() != 2 || shape[1] == 0) continue;
          const Tensor copy = flip(flip(x).eval());
          CHECK((read_computed(copy) == array));
          CHECK((copy.read_async().get() == array));
          CHECK((copy.read_array({.through_rgba8 = true}) == array));
        }
      }
    }
  }
}

TEST_CASE("the download through RGBA8 keeps every bit") {
  SKIP_UNLESS(best_precision() == Precision::Float32, "no float32 targets");
  const std::vector<float> values{-0.0F,    1.0000001F, -3.4028235e38F, 1.17549435e-38F,
                                  INFINITY, 0.1F,       -INFINITY};
  for (const Configuration& configuration : precise_configurations()) {
    CAPTURE(configuration);
    const Engine engine = shared_engine(configuration);
    const Tensor x = flip(flip(engine.tensor({7}, values)).eval()).eval();
    const auto passes = engine.statistics().passes;
    CHECK((x.read_array({.through_rgba8 = true}) == Array::of<float>({7}, values)));
    CHECK(engine.statistics().passes > passes);
  }
}

TEST_CASE("a tensor tells where and how it lies") {
  for (const Configuration& configuration : all_configurations()) {
    CAPTURE(configuration);
    const Engine engine = shared_engine(configuration);
    const Statistics before = engine.statistics();
    const Tensor x = counting(engine, {5, 3});
    const Tensor y = transpose(x);
    CHECK(x.residence() == Residence::Host);
    CHECK(y.residence() == Residence::Pending);
    CHECK(y.shape() == Shape{3, 5});
    CHECK(!y.physical_type());
    CHECK(engine.statistics().uploads == before.uploads);

    y.eval();
    const bool packed = configuration.layout == Layout::Packed;
    CHECK(y.residence() == Residence::Gpu);
    CHECK(y.physical_type() ==
          tex_util::physical_type(TextureUsage::Render, configuration.layout, configuration.precision));
    CHECK(y.texture_size() == (packed ? TextureSize{3, 2} : TextureSize{5, 3}));
    flip(x).eval();
    CHECK(engine.statistics().uploads == before.uploads + 1);
    CHECK(engine.statistics().passes == before.passes + 2);
  }
}

TEST_CASE("a packed texture holds what the codec would write") {
  SKIP_UNLESS(best_precision() == Precision::Float32, "no float32 targets");
  const Tensor x = counting(shared_engine(), {2, 4}, 1) + 0;
  const Array texels{{8}, DType::Float32, unstable::read_texels(x)};
  CHECK(texels.values<double>() == Values{1, 2, 5, 6, 3, 4, 7, 8});
}

TEST_CASE("a slice or reshape that keeps texels whole shares its texture") {
  for (const Configuration& configuration : precise_configurations()) {
    CAPTURE(configuration);
    const Engine engine = shared_engine(configuration);
    Tensor x = counting(engine, {3, 4, 6}).eval();
    const auto passes = engine.statistics().passes;
    const Tensor reshaped = reshape(x, {12, 6}).eval();
    const Tensor sliced = slice(x, 0, {1, 3}).eval();
    CHECK(engine.statistics().passes == passes);
    CHECK(texture_of(reshaped) == texture_of(x));
    CHECK(texture_of(sliced) == texture_of(x));

    x = {};
    (filled(engine, {3, 4, 6}, -1) + 0).eval();
    CHECK(values_of(reshaped) == sequence(72));
    CHECK(values_of(sliced) == sequence(48, 24));
  }
}

TEST_CASE("small work stays on the host") {
  EngineOptions options = engine_options();
  options.host_threshold = EngineOptions().host_threshold;
  const Engine engine = make_engine(options);
  const Tensor small = counting(engine, {127}) + 1;
  CHECK(small.residence() == Residence::Host);
  CHECK(values_of(small) == sequence(127, 1));
  CHECK(engine.statistics().passes + engine.statistics().uploads == 0);
  CHECK((counting(engine, {128}) + 1).residence() == Residence::Pending);
  CHECK(tile(small, {2}).residence() == Residence::Pending);
  CHECK(((counting(engine, {128}) + 1).eval() + 1).residence() == Residence::Pending);
}

TEST_CASE("int64 is exact on the host, in a texture and as a uniform") {
  constexpr std::int64_t large = (std::int64_t{1} << 53) + 1;
  const Engine engine = shared_engine();
  const Tensor x = engine.tensor({5}, std::vector<std::int64_t>(5, large));
  CHECK((x + 2).eval_on_host().read<std::int64_t>() == std::vector<std::int64_t>(5, large + 2));
  CHECK(read_computed(x + 2).values<std::int64_t>() == std::vector<std::int64_t>(5, large + 2));
  CHECK(read_computed(engine.tensor({1}, {large}) + 2).values<std::int64_t>() == std::vector{large + 2});
}

TEST_CASE("reads that are under way keep their values") {
  const Engine engine = shared_engine();
  std::vector<Readback> reads;
  reads.reserve(4);
  for (int i = 0; i < 4; ++i) reads.push_back((counting(engine, {9, 9}) + i).read_async());
  static_cast<void>((counting(engine, {9, 9}) + 9).read_async());
  engine.finish();
  for (int i = 3; i >= 0; --i) {
    CHECK(reads[i].ready());
    CHECK(reads[i].get().values<double>() == sequence(81, i));
  }
  Array mine = Array::zeros({9, 9}, DType::Float32);
  reads[2].get_into(mine.bytes);
  CHECK(mine.values<double>() == sequence(81, 2));
  CHECK_ERROR(reads[2].get_into(std::span(mine.bytes).first(8)), InvalidArgument, "324 bytes", "8");
}

TEST_CASE("tensors that are evaluated together share their work") {
  const Engine engine = shared_engine();
  const Tensor product = matmul(filled(engine, {5, 5}, 1), filled(engine, {5, 5}, 2));
  const Tensor plus = product + 1;
  const Tensor minus = product - 1;
  const auto passes = engine.statistics().passes;
  engine.eval({plus, minus, plus});
  CHECK(engine.statistics().passes - passes <= 3);
  CHECK(values_of(plus) == Values(25, 11));
  CHECK(values_of(minus) == Values(25, 9));
  CHECK(values_of(product) == Values(25, 10));
}

TEST_CASE("misused tensors throw") {
  const Engine engine = shared_engine();
  const Tensor x = counting(engine, {2, 3});
  std::vector<std::byte> too_few(20);
  CHECK_ERROR(Tensor().shape(), InvalidArgument);
  CHECK_ERROR(x + Tensor(), InvalidArgument);
  CHECK_ERROR(engine.tensor({2, 3}, {1.0F}), InvalidArgument, "[2, 3]");
  CHECK_ERROR(engine.tensor(Array{{2}, DType::Float32, {}}), InvalidArgument, "[2]");
  CHECK_ERROR(x.read<std::int32_t>(), InvalidArgument, "float32");
  CHECK_ERROR(x.read_into(too_few), InvalidArgument, "24");
  CHECK_ERROR(x + counting(make_engine(), {2, 3}), InvalidArgument, "engine");
  CHECK_ERROR((engine.input({2}, DType::Float32, "frame") + 1).eval(), InvalidArgument, "frame");
  CHECK(values_of(x + 1) == sequence(6, 1));
}

TEST_CASE("engines coexist, and their tensors and plans outlive them safely") {
  const Engine lasting = shared_engine();
  Tensor orphan;
  Plan plan;
  Readback read;
  {
    const Engine brief = make_engine();
    const Tensor first = (counting(lasting, {3, 3}) + 1).eval();
    orphan = (counting(brief, {3, 3}) + 2).eval();
    CHECK(values_of(first) == sequence(9, 1));
    CHECK(values_of(orphan) == sequence(9, 2));
    plan = brief.compile({}, {orphan + 1});
    read = orphan.read_async();
  }
  CHECK_ERROR(values_of(orphan), EngineClosed);
  CHECK_ERROR(plan.run(), EngineClosed);
  CHECK_ERROR(read.get(), EngineClosed);
  CHECK(values_of(counting(lasting, {3, 3}) + 1) == sequence(9, 1));
}

TEST_CASE("tensors are dropped on any thread, and an engine moves between threads") {
  SKIP_UNLESS(!profile().attaches, "this profile has no headless engines");
  const Engine engine = make_engine();
  Tensor x = (counting(engine, {9, 9}) + 1).eval();
  Values seen;
  engine.release_thread();
  std::thread([&] {
    seen = values_of(x + 1);
    engine.release_thread();
  }).join();
  CHECK(seen == sequence(81, 2));
  std::thread([dropped = std::move(x)]() mutable { dropped = {}; }).join();
  engine.trim();
  CHECK(engine.statistics().used_texture_bytes == 0);
}

TEST_CASE("what the device lacks is refused, never replaced") {
  EngineOptions options = engine_options();
  options.limits.float32_targets = false;
  options.precision = Precision::Float32;
  CHECK_ERROR(make_engine(options), Unsupported, "float32");
  options.limits.float16_targets = false;
  options.precision = Precision::Float16;
  CHECK_ERROR(make_engine(options), Unsupported, "float");

  options = engine_options({.stage = Stage::Compute});
  options.limits.compute = false;
  CHECK_ERROR(make_engine(options), Unsupported, "compute");
  options = engine_options();
  options.unpacked_channels = 2;
  CHECK_ERROR(make_engine(options), InvalidArgument, "2");
}

TEST_CASE("limits are capped as the options ask") {
  EngineOptions options = engine_options();
  options.limits.texture_size = 64;
  options.limits.array_layers = 2;
  const Engine engine = make_engine(options);
  CHECK(engine.device().limits.texture_size == 64);
  const TextureSize size = (counting(engine, {150, 150}, 0, 0) + 1).eval().texture_size().value();
  CHECK(std::max(size.width, size.height) <= 64);
  CHECK(size.layers == 2);
  CHECK_ERROR(ones(engine, {200, 200}).eval(), LimitExceeded, "[200, 200]");
}

}  // namespace
}  // namespace tessera::testing
