#pragma once

// Cuts passes into draws and dispatches that keep to a budget of work, so that none outlives a watchdog.

#include <array>
#include <cstdint>

#include "glsl/pass.hpp"

namespace tessera::detail {

/// An estimate of the operations for one element of a pass's result. It errs on the high side.
double work_per_element(const glsl::Pass& pass);

/// A grid of work groups or fragments, in boxes of about one size. They are whole rows wherever a row fits.
class Slices {
 public:
  using Triple = std::array<std::int64_t, 3>;
  struct Box {
    Triple first;
    Triple size;
  };

  /// A cell is never cut, whatever its work. A draw cannot span layers, and so no box does unless `is_deep`.
  Slices(const Triple& grid, double cell_work, double budget, bool is_deep);

  [[nodiscard]] std::int64_t count() const { return counts_[0] * counts_[1] * counts_[2]; }
  [[nodiscard]] Box operator[](std::int64_t index) const;
  [[nodiscard]] double work(const Box& box) const;

 private:
  Triple grid_;
  double cell_work_;
  Triple size_{};
  Triple counts_{};
};

}  // namespace tessera::detail
