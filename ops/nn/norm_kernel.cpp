// A team of invocations takes one row: all that shares its statistics, for a texel's worth of the other axes.
// It goes through the row for the mean, for the variance, and to store. A short row stays in registers.

#include "ops/nn/norm_kernel.hpp"

#include "glsl/work_group.hpp"
#include "ops/support/boxes.hpp"
#include "ops/support/scalar_math.hpp"
#include "ops/support/schedules.hpp"

namespace tessera::ops {
namespace {

using glsl::Coord;
using glsl::Index;
using glsl::Value;
using glsl::Values;

constexpr std::int64_t texels_at_once = 4;
constexpr std::int64_t least_group = 64;
constexpr std::int64_t largest_team = 512;
/// One work group reads a row of so many texels in less time than two more passes take to start.
constexpr std::int64_t longest_quick_row = 8192;

class NormWriter {
 public:
  NormWriter(const NormSettings& settings, glsl::Invocation& in, const glsl::Block& block)
      : settings_(settings),
        in_(in),
        output_(*block.cooperation),
        shape_(in.output_shape()),
        texel_(output_.texel()),
        rows_(shape_, ~settings.axes, texel_),
        row_(shape_, settings.axes, texel_),
        team_(block.schedule.group[1]),
        group_size_(block.schedule.group.elements()) {
    const std::int64_t teams = block.schedule.group[0];
    const auto [group, member] =
        output_.start(ceil_div(rows_.count(), teams), teams * row_.count() * texel_.elements());
    member_ = member;
    row_number_ = group * teams + member / team_;
    for (int axis = 0; axis < shape_.rank(); ++axis) length_ *= settings.axes[axis] ? shape_[axis] : 1;
  }

  /// The variance is summed around the mean, which loses nothing when the mean is large.
  void write() {
    const Values centres = settings_.is_centred ? mean_of([](const Value& x, std::size_t) { return x; })
                                                : Values(rows_.extent().elements(), 0.0F);
    Values factors =
        mean_of([&](const Value& x, std::size_t row) { return (x - centres[row]) * (x - centres[row]); });
    for (Value& factor : factors) factor = math::rsqrt(factor + in_.ratio(settings_.epsilon));
    Values none;
    for_own_texels(none, [&](std::vector<glsl::Patch>& texels) {
      for (glsl::Patch& texel : texels) {
        for (std::size_t lane = 0; lane < texel.values.size(); ++lane) {
          const std::size_t row = row_of(lane);
          texel.values[lane] = (texel.values[lane] - centres[row]) * factors[row];
        }
      }
      output_.store(texels);
    });
  }

 private:
  [[nodiscard]] Index in_texel(std::size_t lane) const {
    return glsl::unflatten(static_cast<std::int64_t>(lane), texel_);
  }
  /// Which of the statistics of a texel's lanes this one has.
  [[nodiscard]] std::size_t row_of(std::size_t lane) const {
    return flatten(in_texel(lane), rows_.extent()).constant();
  }

  /// Calls `body` with the input's values in this invocation's texels, a few at a time.
  template <class Body>
  void for_own_texels(Values& carried, const Body& body) {
    const std::int64_t each = ceil_div(row_.count(), team_);
    const std::int64_t at_once = std::min(each, texels_at_once);
    in_.loop({0, each, at_once}, carried, [&](const Coord& done) {
      std::vector<glsl::Patch> texels;
      for (std::int64_t i = 0; i < at_once; ++i) {
        const Coord number = (done + i) * team_ + member_ % team_;
        glsl::Patch texel{moved(rows_.first_of(row_number_), row_.first_of(number)),
                          texel_,
                          {},
                          number < Coord(row_.count()) && row_number_ < Coord(rows_.count())};
        for (std::int64_t lane = 0; lane < texel_.elements(); ++lane)
          texel.values.push_back(convert(in_.read(0, moved(texel.first, in_texel(lane))), glsl::Type::Float));
        texels.push_back(std::move(texel));
      }
      body(texels);
    });
  }

  template <class Term>
  Values mean_of(const Term& term) {
    Values sums(rows_.extent().elements(), 0.0F);
    for_own_texels(sums, [&](const std::vector<glsl::Patch>& texels) {
      for (const glsl::Patch& texel : texels) {
        for (std::size_t lane = 0; lane < texel.values.size(); ++lane) {
          const Value counts = texel.is_wanted && inside(moved(texel.first, in_texel(lane)), shape_);
          const std::size_t row = row_of(lane);
          sums[row] = sums[row] + select(counts, term(texel.values[lane], row), 0.0F);
        }
      }
    });
    combine_neighbours(in_.builder(), member_, group_size_, team_, sums, glsl::add_each);
    // Fused with a later subtraction, the division would leave a rest where an element equals the mean.
    for (Value& sum : sums) sum = in_.builder().opaque(sum / in_.ratio(static_cast<double>(length_)));
    return sums;
  }

  const NormSettings& settings_;
  glsl::Invocation& in_;
  glsl::Cooperation& output_;
  const Shape& shape_;
  Shape texel_;
  Boxes rows_;
  Boxes row_;
  std::int64_t team_;
  std::int64_t group_size_;
  std::int64_t length_ = 1;
  Coord member_;
  Coord row_number_;
};

}  // namespace

Tensor normalize_in_one_pass(std::string_view op, const DeviceProfile& device, const Tensor& x,
                             const NormSettings& settings, int quad_axis) {
  if (!device.has_work_groups() || x.rank() == 0) return {};
  const Shape texel = with_size(Shape::filled(x.rank(), 1), quad_axis, 4);
  const std::int64_t texels = Boxes(x.shape(), settings.axes, texel).count();
  const std::int64_t rows = Boxes(x.shape(), ~settings.axes, texel).count();
  const std::int64_t team = std::min({power_of_two_above(ceil_div(texels, texels_at_once)), largest_team,
                                      power_of_two_below(device.largest_group())});
  const bool is_quick = texels <= longest_quick_row || 2 * rows * team >= device.rules().busy_invocations;
  // Another packing can have four times the texels in a row.
  if (!is_quick || 3 * texels / team > glsl::max_loop_steps) return {};

  const auto normalize = [settings](glsl::Invocation& in, const glsl::Block& block) {
    NormWriter(settings, in, block).write();
    return Values();
  };
  const glsl::Schedule schedule{.name = "one-pass",
                                .stage = glsl::ShaderStage::Compute,
                                .group = {std::max<std::int64_t>(1, least_group / team), team},
                                .cooperates = true,
                                .literal_sizes = true};
  const glsl::Traits traits{
      .reads = texels <= team * texels_at_once ? 1.0 : 3.0, .runs_on_host = false, .flops = 6};
  const glsl::Packing packing = glsl::Packing::quad(quad_axis);
  return graph::apply(
      tuned(glsl::block_kernel(op, traits, normalize), {{schedule}, {{packing}}, {packing}, true}), {x},
      x.shape(), DType::Float32);
}

}  // namespace tessera::ops
