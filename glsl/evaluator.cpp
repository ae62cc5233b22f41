#include "glsl/evaluator.hpp"

#include <algorithm>

namespace tessera::glsl {

class Evaluator::TermInvocation final : public Invocation {
 public:
  TermInvocation(Evaluator& evaluator, const Term& term) : evaluator_(evaluator), term_(term) {}

  Value read(int input, const Index& at) override { return evaluator_.evaluate(term_.inputs.at(input), at); }
  [[nodiscard]] int input_count() const override { return static_cast<int>(term_.inputs.size()); }
  [[nodiscard]] const Shape& input_shape(int input) const override {
    return evaluator_.pass_.terms[term_.inputs.at(input)].shape;
  }
  [[nodiscard]] const Shape& output_shape() const override { return term_.shape; }
  void loop(const Range& range, Values& carried, const std::function<void(const Coord&)>& body) override {
    builder().loop(range, carried, body);
  }
  Value ratio(double number) override { return builder().ratio(static_cast<float>(number)); }
  Builder& builder() override { return evaluator_.builder_; }

 private:
  Evaluator& evaluator_;
  const Term& term_;
};

Evaluator::Evaluator(Builder& builder, const Pass& pass, Shader& shader) : builder_(builder), pass_(pass) {
  for (const Source& source : pass.sources) {
    shader.source_words.push_back(readers_.emplace_back(builder, source, shader.text.samplers).first_word());
  }
  for (int term = 0; term < std::ssize(pass.terms); ++term) {
    if (pass.terms[term].kernel && pass.terms[term].kernel->block) block_term_ = term;
  }
}

Value Evaluator::result_at(const Index& at) { return evaluate(static_cast<int>(pass_.terms.size()) - 1, at); }

Values Evaluator::run_block_kernel(const Block& block) {
  if (!block_term_) return {};
  TermInvocation invocation(*this, pass_.terms[*block_term_]);
  return pass_.terms[*block_term_].kernel->block(invocation, block);
}

Values Evaluator::results(const Block& block, Values computed) {
  if (computed.size() > block.elements.size()) return computed;
  // The maps that follow find the block kernel's elements here.
  for (std::size_t i = 0; block_term_ && i < block.elements.size(); ++i)
    known_[key(*block_term_, block.elements[i])] = finished(*block_term_, computed.at(i));
  Values values;
  for (const Index& at : block.elements) values.push_back(result_at(at));
  return values;
}

Evaluator::Key Evaluator::key(int term, const Index& at) const {
  Key result{term};
  for (int axis = 0; axis < std::ssize(at); ++axis) {
    if (pass_.terms[term].shape[axis] == 1) continue;
    result.insert(result.end(), {at[axis].constant(), std::ssize(at[axis].terms())});
    for (const auto [symbol, factor] : at[axis].terms()) result.insert(result.end(), {symbol, factor});
  }
  return result;
}

Value Evaluator::evaluate(int term, const Index& at) {
  const auto [entry, is_new] = known_.try_emplace(key(term, at));
  if (!is_new && builder_.is_visible(entry->second)) return entry->second;
  const Term& described = pass_.terms[term];
  if (described.kernel == nullptr) return entry->second = readers_[described.source].read(at);
  TermInvocation invocation(*this, described);
  // The key leaves out axes of size 1, so a read past such an axis must not give another value.
  const Index pinned = broadcast_index(at, described.shape);
  return entry->second = finished(term, described.kernel->map(invocation, pinned));
}

Value Evaluator::finished(int term, const Value& computed) {
  const Term& described = pass_.terms[term];
  const Value value = convert(computed, type_of(described.dtype));
  const bool is_read_again = term + 1 < std::ssize(pass_.terms);
  const bool computes = described.kernel->block || described.kernel->traits.cost > 0;
  return value.type() == Type::Float && computes && is_read_again ? builder_.opaque(value) : value;
}

}  // namespace tessera::glsl
