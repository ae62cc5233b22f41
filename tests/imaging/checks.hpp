#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tessera/ops.hpp>

#include "tests/ops/compare.hpp"
#include "tests/support/support.hpp"

namespace tessera::testing {

using reference::Sizes;
using Table = reference::Tensor;
using Tensors = std::vector<Tensor>;

/// Random values that float16 holds exactly.
Table random_table(const Sizes& shape, double low = 0, double high = 1, DType dtype = DType::Float32);
Table table(const Sizes& shape, const std::vector<double>& values, DType dtype = DType::Float32);

/// For values near 1: what float32 arithmetic allows, or else float16 storage.
Tolerance close();

void check_values(const Array& actual, const Table& expected, Tolerance tolerance = {});

using Op = std::function<Tensor(const Tensors&)>;

/// Runs `op` on textures with NaN in their padding, in the configurations that `name` rotates to.
void check_on_gpu(const std::string& name, const Op& op, const std::vector<Table>& inputs,
                  const Table& expected, Tolerance tolerance = close());
void check_on_host(const std::string& name, const Op& op, const std::vector<Table>& inputs,
                   const Table& expected, Tolerance tolerance = close());
void check_on_both(const std::string& name, const Op& op, const std::vector<Table>& inputs,
                   const Table& expected, Tolerance tolerance = close());

/// The text of a file, given by its path in the source tree.
std::string source_file(const std::string& path);

/// The element that `edge` puts at `at` on an axis of this size, found by walking there; -1 for the constant.
std::int64_t walk_to(std::int64_t at, std::int64_t size, Edge edge);

}  // namespace tessera::testing
