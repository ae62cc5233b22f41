#pragma once

// Matrices that a work group keeps in shared memory, and their products.

#include "glsl/work_group.hpp"

namespace tessera::ops {

/// Sums of so many products may be made in halves.
inline constexpr std::int64_t most_products_in_halves = 64;

/// What is not there counts as 0. That is applied when it is stored, so that nothing waits for the fetch.
struct Factor {
  glsl::Value value;
  glsl::Value exists = true;
};

/// Four neighbours of a row are one vec4. An odd pitch spreads the rows over the memory's banks.
class SharedMatrix {
 public:
  SharedMatrix(const glsl::SharedTexels& memory, glsl::Coord start, std::int64_t quads_in_row)
      : memory_(memory), start_(std::move(start)), pitch_(quads_in_row | 1) {}

  static std::int64_t quads_for(std::int64_t rows, std::int64_t quads_in_row) {
    return rows * (quads_in_row | 1);
  }

  [[nodiscard]] const glsl::SharedTexels& memory() const { return memory_; }
  [[nodiscard]] glsl::Coord at(const glsl::Coord& row, const glsl::Coord& quad) const {
    return start_ + row * pitch_ + quad;
  }

 private:
  const glsl::SharedTexels& memory_;
  glsl::Coord start_;
  std::int64_t pitch_;
};

/// How the invocations of a group share the fetching of a matrix.
struct Fetching {
  std::int64_t rows = 0;
  std::int64_t quads = 0;
  /// One invocation fetches the same quad of so many rows, since they may share texels.
  std::int64_t rows_together = 1;
  /// Neighbouring invocations go down a column, as the texels that they read do.
  bool goes_down = false;
};

/// The places of the quads that one invocation fetches, as rows and quads. Spare invocations repeat the last.
std::vector<std::pair<glsl::Coord, glsl::Coord>> share_of(const Fetching& fetching, const glsl::Coord& member,
                                                          std::int64_t group_size);

/// A part of a matrix on its way from textures to shared memory.
class FetchedMatrix {
 public:
  using Read = std::function<Factor(const glsl::Coord& row, const glsl::Coord& column)>;
  FetchedMatrix(const Fetching& fetching, const glsl::Coord& member, std::int64_t group_size,
                const Read& read);

  void store(const SharedMatrix& matrix) const;

  [[nodiscard]] const std::vector<std::pair<glsl::Coord, glsl::Coord>>& places() const { return places_; }
  /// Of the quad at one of those.
  [[nodiscard]] std::array<glsl::Value, 4> lanes(std::size_t place) const;

 private:
  std::vector<std::pair<glsl::Coord, glsl::Coord>> places_;
  std::vector<Factor> factors_;
};

/// The part of a product that one invocation sums: some rows by some quads of columns.
class Sums {
 public:
  /// They start at 0.
  Sums(glsl::Builder& builder, std::vector<glsl::Coord> rows, std::vector<glsl::Coord> quads,
       bool is_half = false);

  /// Adds the products of `count` quads of the columns of `left`, from `first` on, with those rows of
  /// `right`.
  void add_products(const SharedMatrix& left, const SharedMatrix& right, const glsl::Coord& first,
                    std::int64_t count) const;
  void add(const Sums& other) const;

  [[nodiscard]] const std::vector<glsl::Coord>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<glsl::Coord>& quads() const { return quads_; }
  /// By positions in those two lists.
  [[nodiscard]] const glsl::Quad& at(std::size_t row, std::size_t quad) const {
    return sums_[row * quads_.size() + quad];
  }

 private:
  std::vector<glsl::Coord> rows_;
  std::vector<glsl::Coord> quads_;
  std::vector<glsl::Quad> sums_;
};

/// `count` coordinates from `first` on, `step` apart.
std::vector<glsl::Coord> series(const glsl::Coord& first, std::int64_t count, std::int64_t step);

}  // namespace tessera::ops
