#include "engine/plan/slices.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tex_util/arithmetic.hpp"

namespace tessera::detail {

double work_per_element(const glsl::Pass& pass) {
  std::vector<double> evaluations(pass.terms.size());
  evaluations.back() = pass.surface && pass.surface->linear_filter ? 4 : 1;
  double work = 0;
  for (std::size_t index = pass.terms.size(); index-- > 0;) {
    const glsl::Term& term = pass.terms[index];
    if (term.kernel == nullptr) continue;
    const glsl::Traits& traits = term.kernel->traits;
    work += evaluations[index] * (traits.flops > 0 ? traits.flops : std::max(traits.cost, traits.reads));
    constexpr double results_of_one_fetch = 32;
    const double reads = traits.stages_inputs ? traits.reads / results_of_one_fetch : traits.reads;
    // What two terms read at one index is computed once.
    for (const int input : term.inputs)
      evaluations[input] = std::max(evaluations[input], evaluations[index] * reads);
  }
  return std::max(1.0, work);
}

Slices::Slices(const Triple& grid, double cell_work, double budget, bool is_deep)
    : grid_(grid), cell_work_(cell_work), size_(grid), counts_{1, 1, 1} {
  if (std::isinf(budget) && (is_deep || grid[2] == 1)) return;
  double room = budget / cell_work;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    const auto length = static_cast<double>(grid.at(axis));
    const double most = axis < 2 || is_deep ? std::clamp(std::floor(room), 1.0, length) : 1;
    counts_.at(axis) = ceil_div(grid.at(axis), static_cast<std::int64_t>(most));
    size_.at(axis) = ceil_div(grid.at(axis), counts_.at(axis));
    room /= length;
  }
}

Slices::Box Slices::operator[](std::int64_t index) const {
  if (index == 0) return {{}, size_};
  Box box{};
  for (std::size_t axis = 0; axis < grid_.size(); ++axis) {
    box.first.at(axis) = index % counts_.at(axis) * size_.at(axis);
    box.size.at(axis) = std::min(size_.at(axis), grid_.at(axis) - box.first.at(axis));
    index /= counts_.at(axis);
  }
  return box;
}

double Slices::work(const Box& box) const {
  return static_cast<double>(box.size[0] * box.size[1] * box.size[2]) * cell_work_;
}

}  // namespace tessera::detail
