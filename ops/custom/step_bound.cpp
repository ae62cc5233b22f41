#include "ops/custom/step_bound.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <set>
#include <string>

#include "ops/custom/constants.hpp"
#include "ops/custom/expansion.hpp"

namespace tessera::ops {
namespace {

using Tokens = std::span<const Token>;

constexpr double unbounded = std::numeric_limits<double>::infinity();
/// Of statements, and of calls of functions that are defined further down.
constexpr int deepest_nesting = 16;

bool assigns(const Token& token) {
  return is_one_of(token, {"++", "--"}) ||
         (token.text.ends_with('=') && !is_one_of(token, {"==", "!=", "<=", ">="}));
}

/// Just past the statement that starts at `i`. If it cannot be told, the end.
std::size_t past_statement(Tokens tokens, std::size_t i, int nesting = 0) {
  if (i + 1 >= tokens.size() || nesting > deepest_nesting) return tokens.size();
  if (tokens[i] == "{") return past_group(tokens, i);
  if (is_one_of(tokens[i], {"if", "for", "switch"})) {
    const std::size_t end = past_statement(tokens, past_group(tokens, i + 1), nesting + 1);
    const bool goes_on = tokens[i] == "if" && end < tokens.size() && tokens[end] == "else";
    return goes_on ? past_statement(tokens, end + 1, nesting + 1) : end;
  }
  while (i < tokens.size() && tokens[i] != ";") i = opens(tokens[i]) ? past_group(tokens, i) : i + 1;
  return std::min(i + 1, tokens.size());
}

class StepCounter {
 public:
  explicit StepCounter(Tokens code) : code_(code) {
    for (std::size_t i = 1; i < code.size(); i = opens(code[i]) ? past_group(code, i) : i + 1) {
      if (code[i] != "(") continue;
      const std::vector<Tokens> parameters = items_in(code, i);
      for (std::size_t k = 0; k < parameters.size(); ++k) {
        const auto is_written = [](const Token& word) { return is_one_of(word, {"out", "inout"}); };
        if (std::ranges::any_of(parameters[k], is_written)) written_arguments_[code[i - 1].text].insert(k);
      }
      const std::size_t body = past_group(code, i);
      if (body < code.size() && code[body] == "{")
        functions_.emplace_back(code[i - 1].text, code.subspan(body, past_group(code, body) - body));
    }
  }

  /// A name counts as the longest of its overloads. The counts rise until they agree with one another.
  double steps_of_main() {
    for (int pass = 0; pass < deepest_nesting; ++pass) {
      const std::map<std::string, double> earlier = steps_;
      for (const auto& [name, body] : functions_)
        steps_[name] = std::max(steps_in(body, 0), double{steps_[name]});
      if (steps_ == earlier) return steps_.contains("$main") ? steps_["$main"] : unbounded;
    }
    return unbounded;
  }

 private:
  struct Counter {
    std::string name;
    std::string type;
    std::int64_t first = 0;
    std::int64_t stride = 0;
  };

  /// All branches count, as a GPU may run them all.
  [[nodiscard]] double steps_in(Tokens tokens, int nesting) const {
    double steps = 0;
    for (std::size_t i = 0; i < tokens.size() && steps < unbounded; ++i) {
      if (is_one_of(tokens[i], {"while", "do"})) return unbounded;
      if (const auto called = steps_.find(tokens[i].text); called != steps_.end()) steps += called->second;
      if (tokens[i] != "for") continue;
      if (nesting == deepest_nesting || i + 1 == tokens.size()) return unbounded;
      const std::vector<Tokens> header = items_in(tokens, i + 1, ";");
      const std::size_t start = past_group(tokens, i + 1);
      const Tokens body = tokens.subspan(start, past_statement(tokens, start) - start);
      const double rounds = header.size() == 3 ? rounds_of(header, body) : unbounded;
      if (rounds == unbounded) return unbounded;
      steps += rounds * (1 + steps_in(body, nesting + 1)) + (rounds + 1) * steps_in(header[1], nesting + 1);
      i = start + body.size() - 1;
    }
    return steps;
  }

  /// One at least, since llvmpipe goes once through a loop that has none.
  [[nodiscard]] double rounds_of(const std::vector<Tokens>& header, Tokens body) const {
    const std::optional<Counter> counter = counter_of(header[0], header[2]);
    if (!counter || may_write(header[1], counter->name) || may_write(body, counter->name)) return unbounded;
    // These bind less tightly than &&.
    for (const char* looser :
         {"||", "^^", "?", ",", "=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}) {
      if (split_at(header[1], looser).size() > 1) return unbounded;
    }
    double rounds = unbounded;
    for (const Tokens test : split_at(header[1], "&&"))
      rounds = std::min(rounds, rounds_under(test, *counter));
    return std::max(rounds, 1.0);
  }

  /// From `int i = 0` and `++i`, `i--`, `i += 2` or the like.
  [[nodiscard]] std::optional<Counter> counter_of(Tokens start, Tokens step) const {
    if (!start.empty() && start[0] == "highp") start = start.subspan(1);
    if (start.size() < 4 || !is_one_of(start[0], {"int", "uint", "float"}) || start[2] != "=" ||
        step.size() < 2)
      return std::nullopt;
    const std::string& name = start[1].text;
    const std::string& type = start[0].text;
    const Token& change = step[step[0] == name ? 1 : 0];
    const auto first = whole_constant(code_, start.subspan(3), type);
    std::optional<std::int64_t> amount;
    if (is_one_of(change, {"++", "--"}) && step.size() == 2 && (step[0] == name || step[1] == name))
      amount = 1;
    if (is_one_of(change, {"+=", "-="}) && step[0] == name)
      amount = whole_constant(code_, step.subspan(2), type);
    if (!first || !amount || *amount <= 0) return std::nullopt;
    return Counter{name, type, *first, change.text[0] == '+' ? *amount : -*amount};
  }

  /// How often a test such as `i < 8` or `i < min(n, 8)` can hold.
  [[nodiscard]] double rounds_under(Tokens test, const Counter& counter) const {
    const bool rises = counter.stride > 0;
    if (test.size() < 3 || test[0] != counter.name) return unbounded;
    if (!(rises ? is_one_of(test[1], {"<", "<="}) : is_one_of(test[1], {">", ">="}))) return unbounded;
    std::vector<Tokens> limits{test.subspan(2)};
    if (test[2] == (rises ? "min" : "max") && counter.type == "int" && past_group(test, 3) == test.size())
      limits = items_in(test, 3);
    double fewest = unbounded;
    for (const Tokens expression : limits) {
      const auto limit = whole_constant(code_, expression, counter.type);
      // Below 0, a uint starts again from the top.
      if (!limit ||
          (counter.type == "uint" && std::min({counter.first, *limit, *limit + counter.stride}) < 0))
        continue;
      const auto distance =
          (rises ? *limit - counter.first : counter.first - *limit) + (test[1].text.size() == 2);
      fewest = std::min(
          fewest, std::ceil(static_cast<double>(distance) / std::abs(static_cast<double>(counter.stride))));
    }
    return fewest;
  }

  [[nodiscard]] bool may_write(Tokens tokens, const std::string& name) const {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      if (const auto call = written_arguments_.find(tokens[i].text); call != written_arguments_.end()) {
        const std::vector<Tokens> arguments = items_in(tokens, i + 1);
        for (const std::size_t k : call->second) {
          if (k >= arguments.size()) continue;
          const auto target =
              std::ranges::find_if(arguments[k], [](const Token& token) { return token != "("; });
          if (target != arguments[k].end() && *target == name) return true;
        }
      }
      if (tokens[i] != name) continue;
      std::size_t left = i;
      std::size_t right = i + 1;
      while (left > 0 && tokens[left - 1] == "(") --left;
      while (right < tokens.size() && tokens[right] == ")" && right - i <= i - left) ++right;
      if (left > 0 && is_one_of(tokens[left - 1], {"++", "--"})) return true;
      if (right < tokens.size() && (assigns(tokens[right]) || tokens[right] == ".")) return true;
    }
    return false;
  }

  Tokens code_;
  std::vector<std::pair<std::string, Tokens>> functions_;
  std::map<std::string, std::set<std::size_t>> written_arguments_{{"modf", {1}}};
  std::map<std::string, double> steps_;
};

}  // namespace

double most_steps(std::span<const Token> tokens) {
  const std::optional<std::vector<Token>> code = expanded_code(tokens);
  return code ? StepCounter(*code).steps_of_main() : unbounded;
}

}  // namespace tessera::ops
