#include "ops/custom/source.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "ops/custom/loop_guards.hpp"
#include "ops/custom/scopes.hpp"
#include "ops/custom/step_bound.hpp"
#include "tex_util/require.hpp"

namespace tessera::ops {

namespace {

/// Further taps are read through the accessor. Each is an argument of one GLSL function.
constexpr std::size_t max_taps = 81;
constexpr double call_cost = 4;

using Names = std::set<std::string, std::less<>>;

/// Whether only other versions of GLSL than ES 3.00 give this name a meaning. A pass may be compiled as one
/// of those, so such a name is always the kernel's own: free to declare, and undefined otherwise.
bool is_foreign(const Token& token) {
  return token.text.starts_with("dmat") || token.text.starts_with("memoryBarrier") ||
         is_one_of(token, {"buffer",
                           "shared",
                           "precise",
                           "packed",
                           "row_major",
                           "barrier",
                           "groupMemoryBarrier",
                           "fma",
                           "frexp",
                           "ldexp",
                           "bitCount",
                           "bitfieldExtract",
                           "bitfieldInsert",
                           "bitfieldReverse",
                           "findLSB",
                           "findMSB",
                           "uaddCarry",
                           "usubBorrow",
                           "umulExtended",
                           "imulExtended",
                           "packUnorm4x8",
                           "packSnorm4x8",
                           "unpackUnorm4x8",
                           "unpackSnorm4x8",
                           "noise1",
                           "noise2",
                           "noise3",
                           "noise4"});
}

/// The values of arguments such as `-1, 0`, if all are plain numbers.
std::optional<std::vector<std::int64_t>> plain_numbers(std::span<const Token> arguments) {
  std::vector<std::int64_t> numbers;
  for (std::size_t i = 0; i < arguments.size(); i += 2) {
    const int sign = arguments[i] == "-" ? -1 : 1;
    if (is_one_of(arguments[i], {"-", "+"}) && ++i == arguments.size()) return {};
    const std::string& digits = arguments[i].text;
    const bool decimal = digits.find_first_not_of("0123456789") == std::string::npos && digits.size() <= 6 &&
                         (digits == "0" || digits[0] != '0');
    const bool last = i + 1 == arguments.size();
    if (!decimal || !(last || (arguments[i + 1] == "," && i + 2 < arguments.size()))) return {};
    numbers.push_back(sign * std::stoi(digits));
  }
  if (numbers.empty()) return {};
  return numbers;
}

class Reader {
 public:
  explicit Reader(const KernelDefinition& definition)
      : definition_(definition), tokens_(tokenize(definition.source, definition.origin)) {
    source_.inputs.resize(definition.inputs.size());
  }

  KernelSource read() {
    read_directives();
    drop_precision_statements();
    std::vector<Token> code = tokens_;
    std::erase_if(code, [](const Token& token) { return token.in_directive; });
    check_brackets(code);
    find_globals(code);
    if (!own_names_.contains("main")) {
      fail(ErrorCode::ShaderCompile, "{}: the kernel has no 'void main()'", definition_.origin);
    }
    add_declared_names();
    mark_scopes(tokens_);
    std::vector<Token> text = rewritten();
    const auto allowed = static_cast<double>(definition_.max_steps);
    const double proven = source_.has_loop ? most_steps(text) : 0;
    source_.counts_steps = !(proven <= allowed);
    source_.steps = source_.counts_steps ? allowed : proven;
    if (source_.counts_steps) guard_loops(text, definition_.origin);
    source_.text = spell(text);
    // Macros keep their spelling, so that they can stand for built-ins, and end with the kernel. Those that
    // GLSL reserves cannot be undefined.
    for (const std::string& macro : macros_) {
      if (!macro.starts_with("GL_") && !macro.starts_with("__")) source_.text += "#undef " + macro + '\n';
    }
    return source_;
  }

 private:
  [[noreturn]] void refuse(const Token& token, std::string_view message) const {
    fail_at(ErrorCode::ShaderCompile, definition_.origin, token.line, message);
  }

  /// Checks directives, and drops the #version line that editors like to see.
  void read_directives() {
    std::vector<Token> conditions;
    int version_line = 0;
    for (std::size_t i = 0; i + 1 < tokens_.size(); ++i) {
      const Token& directive = tokens_[i + 1];
      if (tokens_[i] != "#" || directive.line != tokens_[i].line) continue;
      if (i > 0 && tokens_[i - 1].line == directive.line) continue;
      const std::string_view subject = i + 2 < tokens_.size() ? tokens_[i + 2].text : std::string_view();
      if (directive == "version") version_line = directive.line;
      if (is_one_of(directive, {"line", "extension", "include"})) {
        refuse(directive, "a kernel cannot use #" + directive.text);
      }
      if (directive == "pragma" && subject == "tessera") {
        refuse(directive, "declarations belong in a kernel file; give this text to CustomKernel::parse");
      }
      if (directive.text.starts_with("if")) conditions.push_back(directive);
      if (directive == "endif" && !conditions.empty()) conditions.pop_back();
    }
    if (!conditions.empty()) refuse(conditions.back(), "this #" + conditions.back().text + " has no #endif");
    std::erase_if(tokens_, [&](const Token& token) { return token.line == version_line; });
  }

  /// All is highp, and another default would also reach the code that follows the kernel.
  void drop_precision_statements() {
    for (std::size_t i = 0; i + 3 < tokens_.size();) {
      if (tokens_[i] == "precision" && tokens_[i + 3] == ";") {
        tokens_.erase(tokens_.begin() + i, tokens_.begin() + i + 4);
      } else {
        ++i;
      }
    }
  }

  void check_brackets(std::span<const Token> code) const {
    std::vector<Token> open;
    for (const Token& token : code) {
      if (opens(token)) open.push_back(token);
      if (!closes(token)) continue;
      if (open.empty()) refuse(token, "this '" + token.text + "' closes nothing");
      if (token != (open.back() == "(" ? ")" : open.back() == "[" ? "]" : "}")) break;
      open.pop_back();
    }
    if (!open.empty()) refuse(open.back(), "this '" + open.back().text + "' is never closed");
    if (!code.empty() && !is_one_of(code.back(), {";", "}", ")"}))
      refuse(code.back(), "a ';' is missing here");
  }

  /// Notes the functions, structs and variables that the text declares outside any function.
  void find_globals(std::span<const Token> code) {
    bool constant = false;
    bool in_initialiser = false;
    for (std::size_t i = 0; i < code.size(); i = opens(code[i]) ? past_group(code, i) : i + 1) {
      const Token& token = code[i];
      if (is_one_of(token, {"uniform", "in", "out", "varying"})) {
        refuse(token,
               "a kernel declares its inputs, uniforms and outputs apart from its GLSL, as in "
               "'#pragma tessera uniform float gain'");
      }
      if (token == "=" && !constant) {
        refuse(token,
               "one invocation runs main for several elements, so make this global const, or set it in main");
      }
      constant = token == "const" || (constant && token != ";");
      in_initialiser = token == "=" || (in_initialiser && token != "," && token != ";");
      if (in_initialiser || !token.is_name() || i == 0 || i + 1 == code.size()) continue;

      const std::size_t next = code[i + 1] == "[" ? past_group(code, i + 1) : i + 1;
      const bool follows_type = code[i - 1].is_name() || is_one_of(code[i - 1], {"]", ",", "}"});
      const bool ends_declarator = next < code.size() && is_one_of(code[next], {"(", ";", ",", "=", "{"});
      if (follows_type && ends_declarator) own_names_.insert(token.text);
    }
  }

  /// An input has `_sample` unless the kernel has a use of its own for that name.
  [[nodiscard]] bool is_taken(const std::string& name) const {
    const auto defines = [&](const Token& first, const Token& second) {
      return first.in_directive && first == "define" && second == name;
    };
    return own_names_.contains(name) || std::ranges::adjacent_find(tokens_, defines) != tokens_.end();
  }

  void add_declared_names() {
    own_names_.insert({"position", "output_size"});
    for (const KernelInput& input : definition_.inputs) {
      own_names_.insert({input.name, input.name + "_near", input.name + "_at", input.name + "_size"});
    }
    for (const KernelUniform& uniform : definition_.uniforms) own_names_.insert(uniform.name);
    for (const KernelOutput& output : definition_.outputs) own_names_.insert(output.name);
    for (const KernelInput& input : definition_.inputs) {
      const std::string name = input.name + "_sample";
      if (input.dtype == DType::Float32 && !is_taken(name)) samplers_.insert(name);
    }
    own_names_.insert(samplers_.begin(), samplers_.end());
  }

  /// Notes what the name at `i` asks of an input. If it starts a tap, returns its number and moves `i` to its
  /// end.
  std::optional<std::size_t> note_input_use(std::size_t& i) {
    const Token& token = tokens_[i];
    for (std::size_t input = 0; input < definition_.inputs.size(); ++input) {
      const std::string& name = definition_.inputs[input].name;
      KernelSource::InputUse& use = source_.inputs[input];
      use.value = use.value || token == name;
      use.size = use.size || token == name + "_size";
      const bool near = token == name + "_near";
      const bool samples = token == name + "_sample" && samplers_.contains(token.text);
      if (!near && !samples && token != name + "_at") continue;

      const bool called = i + 2 < tokens_.size() && tokens_[i + 1] == "(";
      const std::size_t end = called ? past_group(tokens_, i + 1) : 0;
      const auto arguments = called ? std::span(tokens_).subspan(i + 2, end - i - 3) : std::span<Token>();
      const auto count = static_cast<int>(split_at(arguments, ",").size());
      if (count > use.most_indices) {
        use.most_indices = count;
        use.line = token.line;
      }

      const auto offsets = near ? plain_numbers(arguments) : std::nullopt;
      if (offsets && source_.taps.size() < max_taps) {
        const KernelSource::Tap tap{static_cast<int>(input), *offsets};
        const std::size_t number = std::ranges::find(source_.taps, tap) - source_.taps.begin();
        if (number == source_.taps.size()) source_.taps.push_back(tap);
        use.taps = true;
        i = end - 1;
        return number;
      }
      (samples ? use.sample : near ? use.near : use.at) = true;
      use.calls += samples ? 4 : 1;
    }
    return {};
  }

  void note_token(const Token& token, bool called) {
    if (token.text.starts_with("gl_") || is_one_of(token, {"discard", "dFdx", "dFdy", "fwidth"})) {
      refuse(token, "a kernel runs in every layout and stage, so it cannot use '" + token.text + "'");
    }
    if (is_one_of(token, {"$", "@"})) refuse(token, "GLSL has no '" + token.text + "'");
    if (is_one_of(token, {"for", "while"})) {
      source_.has_loop = true;
      if (definition_.max_steps == 0) {
        refuse(token,
               "a kernel with a loop must declare max_steps, the most steps that it takes for one element");
      }
    }
    source_.uses_position = source_.uses_position || token == "position";
    source_.uses_output_size = source_.uses_output_size || token == "output_size";
    source_.cost += called && token.is_name()                     ? call_cost
                    : is_one_of(token, {"+", "-", "*", "/", "?"}) ? 1
                                                                  : 0;
  }

  /// The tokens with the kernel's own names marked, and with taps in place of their calls.
  std::vector<Token> rewritten() {
    std::vector<Token> result;
    std::size_t struct_end = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      Token token = tokens_[i];
      const Token& previous = tokens_[i > 0 ? i - 1 : i];
      const Token& next = tokens_[std::min(i + 1, tokens_.size() - 1)];
      note_token(token, next == "(");
      if (token == "{" && (previous == "struct" || (i > 1 && tokens_[i - 2] == "struct"))) {
        struct_end = past_group(tokens_, i);
      }
      const bool member = previous == "." || (i < struct_end && !is_one_of(previous, {"{", ";"}) &&
                                              is_one_of(next, {";", ",", "["}));
      if (token.is_name() && previous != "#" && token.scope != Token::Scope::MacroParameter &&
          (is_foreign(token) || (!member && own_names_.contains(token.text)))) {
        const bool is_global = !member && token.scope == Token::Scope::Global;
        const std::optional<std::size_t> tap = is_global ? note_input_use(i) : std::nullopt;
        token.text = tap ? "@tap" + std::to_string(*tap) : "$" + token.text;
      }
      if (previous == "define" && token.in_directive) macros_.insert(token.text);
      result.push_back(std::move(token));
    }
    return result;
  }

  const KernelDefinition& definition_;
  std::vector<Token> tokens_;
  Names own_names_;
  Names samplers_;
  Names macros_;
  KernelSource source_;
};

}  // namespace

bool KernelSource::is_elementwise() const {
  return !has_loop && std::ranges::all_of(inputs, [](const InputUse& use) { return use.most_indices == 0; });
}

KernelSource read_source(const KernelDefinition& definition) { return Reader(definition).read(); }

std::string with_prefix(std::string_view text, std::uint64_t id) {
  const std::string stem = fmt::format("k{:012x}", id >> 16);
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '@') {
      result += stem + "g_";
    } else if (text[i] == '$') {
      result +=
          stem + (text[i + 1] == '_' ? "u" : "_");  // GLSL reserves names with two underscores in a row.
    } else {
      result += text[i];
    }
  }
  return result;
}

}  // namespace tessera::ops
