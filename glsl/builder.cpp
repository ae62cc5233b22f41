#include "glsl/builder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "glsl/library.hpp"
#include "glsl/listing.hpp"
#include "glsl/literals.hpp"
#include "tex_util/arithmetic.hpp"

namespace tessera::glsl {
namespace {

/// The body of a function or of a loop.
struct Scope {
  int id = 0;
  std::vector<Line> lines;
  std::unordered_map<std::string, int> symbols_by_expression;
};

/// Where a symbol is defined. Uniforms are in no scope, and visible in all.
struct Home {
  static constexpr int everywhere = -1;
  int depth = 0;
  int scope = everywhere;
};

std::string expression_key(Type type, std::string_view pattern, std::span<const Value> arguments) {
  std::string key(pattern);
  key.push_back(static_cast<char>(type));
  for (const Value& argument : arguments) {
    const bool is_real = argument.is_constant() && argument.type() == Type::Float;
    const std::int64_t number = is_real ? std::bit_cast<std::int32_t>(argument.real()) : argument.integer();
    key.push_back(argument.is_constant() ? static_cast<char>(argument.type()) : 's');
    key.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  return key;
}

std::string_view vector_type_name(Type type) { return type == Type::Float ? "vec4" : "ivec4"; }

}  // namespace

struct Builder::State {
  bool literal_sizes = false;
  bool tests_all_edges = false;
  std::vector<Symbol> symbols;
  std::vector<Home> homes;
  std::deque<Atom> atoms;  // References to these outlive the making of further symbols.
  std::vector<Scope> scopes;
  int scopes_opened = 0;
  std::vector<Line> declarations;
  std::unordered_set<std::string> declared;
  std::map<std::pair<Symbol::Kind, std::int32_t>, int> uniforms;
  std::map<std::string, int, std::less<>> names_by_stem;
  std::optional<int> zero_word;
  Text text;

  [[nodiscard]] int innermost() const { return static_cast<int>(scopes.size()) - 1; }
  void open_scope() { scopes.push_back({.id = scopes_opened++}); }

  int add_symbol(const Symbol& symbol, const Home& home) {
    symbols.push_back(symbol);
    homes.push_back(home);
    atoms.emplace_back();
    return static_cast<int>(symbols.size()) - 1;
  }

  int add_named(Type type) {
    return add_symbol({Symbol::Kind::Named, type_name(type)}, {innermost(), scopes.back().id});
  }

  int uniform(Symbol::Kind kind, std::int32_t number) {
    const auto [entry, is_new] = uniforms.try_emplace({kind, number});
    if (is_new) entry->second = add_symbol({.kind = kind, .number = number}, {});
    return entry->second;
  }

  /// A vector's components are the four symbols that follow it.
  int define(const Symbol& symbol, int depth, std::string_view pattern, std::span<const Value> arguments) {
    const Home home{depth, scopes[depth].id};
    const int id = add_symbol(symbol, home);
    for (int component = 0; component < 4 && symbol.type.ends_with("vec4"); ++component) {
      add_symbol({.kind = Symbol::Kind::Component, .vector = id, .number = component}, home);
    }
    scopes[depth].lines.push_back(
        {id, std::string(pattern), {arguments.begin(), arguments.end()}, depth + 1});
    return id;
  }

  int define_once(const Symbol& symbol, Type type, std::string_view pattern,
                  std::span<const Value> arguments) {
    int depth = 0;
    for (const Value& argument : arguments) {
      if (!argument.is_constant()) depth = std::max(depth, homes[argument.symbol()].depth);
    }
    const auto [entry, is_new] =
        scopes[depth].symbols_by_expression.try_emplace(expression_key(type, pattern, arguments));
    if (is_new) entry->second = define(symbol, depth, pattern, arguments);
    return entry->second;
  }

  /// Moves the innermost scope's lines, between `head` and a brace, to the end of `into`.
  void close_scope(Line head, std::vector<Line>& into) {
    const int indent = head.indent;
    into.push_back(std::move(head));
    std::ranges::move(scopes.back().lines, std::back_inserter(into));
    into.push_back({.pattern = "}", .indent = indent});
    scopes.pop_back();
  }
};

Builder::Builder(bool literal_sizes, bool tests_all_edges) : state_(std::make_unique<State>()) {
  state_->literal_sizes = literal_sizes;
  state_->tests_all_edges = tests_all_edges;
  state_->open_scope();
}

Builder::~Builder() = default;

void Builder::loop(const Range& range, Values& carried, const std::function<void(const Coord&)>& body) {
  const Bounds span = (range.end - range.begin).bounds();
  if (span.high <= 0) return;
  if (span.low > 0 && span.high <= range.step) return body(range.begin);

  for (Value& value : carried) {
    const Value variable(*this, value.type(), state_->add_named(value.type()));
    statement(fmt::format("{} {{0}} = {{1}};", type_name(value.type())), std::array{variable, value});
    value = variable;
  }
  const Values variables = carried;
  const Coord distance = range.end - range.begin;
  const Value end =
      distance.is_constant() ? size(ceil_div(distance.constant(), range.step)) : to_value(distance);
  const int outer = state_->innermost();

  state_->open_scope();
  // Inside the loop the variables change, so what depends on them cannot be computed before it.
  for (const Value& variable : variables)
    state_->homes[variable.symbol()] = {outer + 1, state_->scopes.back().id};
  const Value counter(*this, Type::Int, state_->add_named(Type::Int));
  body(range.begin + to_coord(counter, {0, ceil_div(span.high, range.step) - 1}) * range.step);
  for (std::size_t i = 0; i < carried.size(); ++i) {
    const bool is_another_variable =
        !carried[i].is_constant() && carried[i].symbol() != variables[i].symbol() &&
        carried[i].symbol() >= variables.front().symbol() && carried[i].symbol() <= variables.back().symbol();
    if (is_another_variable) carried[i] = pinned(carried[i].type(), "{0}", std::array{carried[i]});
    carried[i] = convert(carried[i], variables[i].type());
  }
  for (std::size_t i = 0; i < carried.size(); ++i)
    statement("{0} = {1};", std::array{variables[i], carried[i]});

  const bool counts_steps = distance.is_constant() || range.step == 1;
  Line head{.pattern = counts_steps ? "for (int {0} = 0; {0} < {1}; ++{0}) {"
                                    : "for (int {0} = 0; {0} * {2} < {1}; ++{0}) {",
            .arguments = {counter, end, range.step},
            .indent = outer + 1};
  state_->close_scope(std::move(head), state_->scopes[outer].lines);
  for (const Value& variable : variables)
    state_->homes[variable.symbol()] = {outer, state_->scopes.back().id};
  carried = variables;
}

Value Builder::size(std::int64_t number) {
  if (state_->literal_sizes) return static_cast<std::int32_t>(number);
  return {*this, Type::Int, state_->uniform(Symbol::Kind::Size, static_cast<std::int32_t>(number))};
}

Value Builder::hidden(std::int64_t number) {
  return {*this, Type::Int, state_->uniform(Symbol::Kind::Hidden, static_cast<std::int32_t>(number))};
}

Value Builder::opaque(const Value& real) {
  if (!state_->zero_word) state_->zero_word = reserve_words(1);
  return pure(Type::Float, "intBitsToFloat(floatBitsToInt({0}) ^ {1})",
              std::array{real, word(*state_->zero_word, Type::Int)});
}

Value Builder::ratio(float number) {
  if (state_->literal_sizes) return number;
  return {*this, Type::Float, state_->uniform(Symbol::Kind::Ratio, std::bit_cast<std::int32_t>(number))};
}

void Builder::declare(std::string text) {
  if (state_->declared.insert(text).second) state_->declarations.push_back({.pattern = std::move(text)});
}

void Builder::declare_user_text(std::string_view origin, int first_line, std::string_view text) {
  std::vector<std::string>& origins = state_->text.user_origins;
  const auto index = std::ranges::find(origins, origin) - origins.begin();
  if (index == std::ssize(origins)) origins.emplace_back(origin);
  declare(fmt::format("#line {}\n{}\n#line 1", (index + 1) * user_line_stride + first_line, text));
}

void Builder::declare_function(std::string_view name, Type result, std::span<const Bounds> bounds,
                               const std::function<Value(const Index&)>& body) {
  std::vector<Scope> caller = std::exchange(state_->scopes, {});
  state_->open_scope();
  Line head{.pattern = fmt::format("{} {}(", type_name(result), name)};
  Index at;
  for (const Bounds& argument : bounds) {
    head.pattern += fmt::format("{}int {{{}}}", at.empty() ? "" : ", ", at.size());
    head.arguments.emplace_back(*this, Type::Int, state_->add_named(Type::Int));
    at.push_back(to_coord(head.arguments.back(), argument));
  }
  head.pattern += ") {";
  statement("return {0};", std::array{convert(body(at), result)});
  state_->close_scope(std::move(head), state_->declarations);
  state_->scopes = std::move(caller);
}

std::string Builder::unique_name(std::string_view stem) {
  return fmt::format("{}{}", stem, state_->names_by_stem[std::string(stem)]++);
}

void Builder::statement(std::string_view pattern, std::span<const Value> arguments) {
  state_->scopes.back().lines.push_back(
      {Line::no_symbol, std::string(pattern), {arguments.begin(), arguments.end()}, state_->innermost() + 1});
}

Value Builder::pinned(Type type, std::string_view pattern, std::span<const Value> arguments) {
  return {*this, type,
          state_->define({Symbol::Kind::Named, type_name(type)}, state_->innermost(), pattern, arguments)};
}

Value Builder::pure(Type type, std::string_view pattern, std::span<const Value> arguments) {
  return {*this, type, state_->define_once({Symbol::Kind::Pure, type_name(type)}, type, pattern, arguments)};
}

std::array<Value, 4> Builder::pure_vector(Type type, std::string_view pattern,
                                          std::span<const Value> arguments) {
  return components(
      type, state_->define_once({Symbol::Kind::Named, vector_type_name(type)}, type, pattern, arguments));
}

std::array<Value, 4> Builder::pinned_vector(Type type, std::string_view pattern,
                                            std::span<const Value> arguments) {
  return components(type, state_->define({Symbol::Kind::Named, vector_type_name(type)}, state_->innermost(),
                                         pattern, arguments));
}

std::array<Value, 4> Builder::components(Type type, int vector) {
  return {{{*this, type, vector + 1},
           {*this, type, vector + 2},
           {*this, type, vector + 3},
           {*this, type, vector + 4}}};
}

bool Builder::is_visible(const Value& value) const {
  if (value.is_constant()) return true;
  const Home& home = state_->homes[value.symbol()];
  return home.scope == Home::everywhere ||
         (home.depth <= state_->innermost() && state_->scopes[home.depth].id == home.scope);
}

bool Builder::has_literal_sizes() const { return state_->literal_sizes; }
bool Builder::tests_all_edges() const { return state_->tests_all_edges; }
int Builder::depth(int symbol) const { return state_->homes[symbol].depth; }
Builder::Atom& Builder::atom(int symbol) { return state_->atoms[symbol]; }

int Builder::reserve_words(int count) {
  std::vector<std::int32_t>& words = state_->text.words;
  words.resize(words.size() + count);
  return static_cast<int>(words.size()) - count;
}

Value Builder::word(int position, Type type) {
  const Value bits(*this, Type::Int, state_->uniform(Symbol::Kind::Word, position));
  if (type == Type::Long)
    return pure(type, "uvec2({0}, {1})", std::array{bits, word(position + 1, Type::Int)});
  return type == Type::Float ? pure(type, "intBitsToFloat({0})", std::array{bits}) : convert(bits, type);
}

Builder::Text Builder::finish() {
  std::vector<Line> lines = std::move(state_->declarations);
  state_->close_scope({.pattern = "\nvoid main() {"}, lines);
  Text text = std::move(state_->text);
  const std::string listing = write_listing(state_->symbols, lines, text.words);
  text.words.resize(round_up(std::ssize(text.words), 4));
  text.source = library_functions_for(listing);
  if (!text.words.empty()) text.source += fmt::format("uniform ivec4 words[{}];\n", text.words.size() / 4);
  text.source = with_exact_floats(text.source + listing);
  return text;
}

}  // namespace tessera::glsl
