#include "ops/linalg/shared_matrix.hpp"

#include "tex_util/arithmetic.hpp"

namespace tessera::ops {

using glsl::Coord;
using glsl::Quad;
using glsl::Value;

std::vector<std::pair<Coord, Coord>> share_of(const Fetching& fetching, const Coord& member,
                                              std::int64_t group_size) {
  const std::int64_t runs = fetching.rows / fetching.rows_together;
  const std::int64_t width = fetching.goes_down ? runs : fetching.quads;
  const std::int64_t height = fetching.goes_down ? fetching.quads : runs;
  std::vector<std::pair<Coord, Coord>> places;
  for (std::int64_t done = 0; done < width * height; done += group_size) {
    // Where it can, an invocation keeps its place along the line, and with that half of its index arithmetic.
    const Coord number = member + done % width;
    const Coord along = number % width;
    const Coord line = min(number / width + done / width, Coord(height - 1));
    for (std::int64_t row = 0; row < fetching.rows_together; ++row) {
      places.emplace_back((fetching.goes_down ? along : line) * fetching.rows_together + row,
                          fetching.goes_down ? line : along);
    }
  }
  return places;
}

FetchedMatrix::FetchedMatrix(const Fetching& fetching, const Coord& member, std::int64_t group_size,
                             const Read& read)
    : places_(share_of(fetching, member, group_size)) {
  for (const auto& [row, quad] : places_) {
    for (int lane = 0; lane < 4; ++lane) factors_.push_back(read(row, quad * 4 + lane));
  }
}

std::array<Value, 4> FetchedMatrix::lanes(std::size_t place) const {
  std::array<Value, 4> values;
  for (std::size_t lane = 0; lane < 4; ++lane) {
    const auto& [value, exists] = factors_[4 * place + lane];
    values.at(lane) = select(exists, convert(value, glsl::Type::Float), 0.0F);
  }
  return values;
}

void FetchedMatrix::store(const SharedMatrix& matrix) const {
  for (std::size_t i = 0; i < places_.size(); ++i)
    matrix.memory().store(matrix.at(places_[i].first, places_[i].second), lanes(i));
}

Sums::Sums(glsl::Builder& builder, std::vector<Coord> rows, std::vector<Coord> quads, bool is_half)
    : rows_(std::move(rows)), quads_(std::move(quads)) {
  for (std::size_t i = 0; i < rows_.size() * quads_.size(); ++i) sums_.emplace_back(builder, is_half);
}

void Sums::add_products(const SharedMatrix& left, const SharedMatrix& right, const Coord& first,
                        std::int64_t count) const {
  for (const Coord& depth : series(first, count, 1)) {
    std::vector<Quad> lefts;
    lefts.reserve(rows_.size());
    for (const Coord& row : rows_) lefts.push_back(left.memory().load_quad(left.at(row, depth)));
    for (int lane = 0; lane < 4; ++lane) {
      std::vector<Quad> rights;
      rights.reserve(quads_.size());
      for (const Coord& quad : quads_)
        rights.push_back(right.memory().load_quad(right.at(depth * 4 + lane, quad)));
      for (std::size_t i = 0; i < sums_.size(); ++i)
        sums_[i].add_product(lefts[i / rights.size()], lane, rights[i % rights.size()]);
    }
  }
}

void Sums::add(const Sums& other) const {
  for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i].add(other.sums_[i]);
}

std::vector<Coord> series(const Coord& first, std::int64_t count, std::int64_t step) {
  std::vector<Coord> coords;
  coords.reserve(count);
  for (std::int64_t i = 0; i < count; ++i) coords.push_back(first + i * step);
  return coords;
}

}  // namespace tessera::ops
