#pragma once

#include <map>
#include <vector>

#include "glsl/accessors.hpp"

namespace tessera::glsl {

/// Inlines the terms of a pass into one another.
class Evaluator {
 public:
  /// Declares the sources, and fills in the shader's `source_words` and samplers.
  Evaluator(Builder& builder, const Pass& pass, Shader& shader);

  /// An element of the pass's result, which must hold no block kernel.
  Value result_at(const Index& at);
  /// What the pass's block kernel gives, if it has one.
  Values run_block_kernel(const Block& block);
  /// The pass's results, given that: all of the block for the first output, then for the next.
  Values results(const Block& block, Values computed);

 private:
  class TermInvocation;
  using Key = std::vector<std::int64_t>;

  [[nodiscard]] Key key(int term, const Index& at) const;
  Value evaluate(int term, const Index& at);
  /// A kernel's value as the next kernel gets it. Drivers would turn (x + k) - k into x, so fusion changes no
  /// result only if they cannot see from one op into the next.
  Value finished(int term, const Value& computed);

  Builder& builder_;
  const Pass& pass_;
  std::optional<int> block_term_;
  std::vector<SourceReader> readers_;
  std::map<Key, Value> known_;
};

}  // namespace tessera::glsl
