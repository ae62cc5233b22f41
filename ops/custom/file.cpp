// The kernel file format, which docs/kernels.md defines.

#include <algorithm>
#include <array>
#include <span>

#include <tessera/ops/kernel.hpp>

#include "ops/custom/tokens.hpp"
#include "tex_util/parse_number.hpp"
#include "tex_util/require.hpp"

namespace tessera {

namespace {

using ops::Token;

constexpr int format_version = 1;

struct TypeName {
  std::string_view name;
  DType dtype;
  int size;
};

constexpr std::array<TypeName, 12> type_names{{{"float", DType::Float32, 1},
                                               {"vec2", DType::Float32, 2},
                                               {"vec3", DType::Float32, 3},
                                               {"vec4", DType::Float32, 4},
                                               {"int", DType::Int32, 1},
                                               {"ivec2", DType::Int32, 2},
                                               {"ivec3", DType::Int32, 3},
                                               {"ivec4", DType::Int32, 4},
                                               {"bool", DType::Boolean, 1},
                                               {"bvec2", DType::Boolean, 2},
                                               {"bvec3", DType::Boolean, 3},
                                               {"bvec4", DType::Boolean, 4}}};

/// The rest of one `#pragma tessera` line.
class Declaration {
 public:
  Declaration(std::span<const Token> tokens, std::string_view origin, int line)
      : rest_(tokens), origin_(origin), line_(line) {}

  [[noreturn]] void expected(std::string_view what) const {
    const std::string found = rest_.empty() ? "the end of the line" : "'" + rest_.front().text + "'";
    ops::fail_at(ErrorCode::BadFormat, origin_, line_, fmt::format("expected {}, but found {}", what, found));
  }

  bool accept(std::string_view text) {
    if (rest_.empty() || rest_.front() != text) return false;
    take();
    return true;
  }

  std::string name() {
    if (rest_.empty() || !rest_.front().is_name()) expected("a name");
    return take().text;
  }

  TypeName type() {
    for (const TypeName& type : type_names) {
      if (accept(type.name)) return type;
    }
    expected("a type such as float, int, bool or vec3");
  }

  template <class T>
  T number() {
    const T sign = accept("-") ? -1 : 1;
    std::string_view text = rest_.empty() ? std::string_view() : rest_.front().text;
    if (text.ends_with('f') || text.ends_with('F')) text.remove_suffix(1);
    const std::optional<T> value = parse_number<T>(text);
    if (!value) expected(std::is_integral_v<T> ? "a whole number" : "a number");
    take();
    return sign * *value;
  }

  float value() { return accept("true") ? 1 : accept("false") ? 0 : number<float>(); }

  void finish() {
    accept(";");
    if (!rest_.empty()) expected("the end of the line");
  }

 private:
  const Token& take() { return std::exchange(rest_, rest_.subspan(1)).front(); }

  std::span<const Token> rest_;
  std::string_view origin_;
  int line_;
};

KernelInput read_input(Declaration& line) {
  const TypeName type = line.type();
  KernelInput input{.name = line.name(), .dtype = type.dtype, .size = type.size};
  if (line.accept("wrap")) {
    input.edge = Edge::Wrap;
  } else if (line.accept("mirror")) {
    input.edge = Edge::Mirror;
  } else if (line.accept("constant")) {
    input.edge = Edge::Constant;
    input.constant = line.value();
  } else {
    line.accept("clamp");
  }
  return input;
}

std::vector<float> read_default(Declaration& line, const TypeName& type) {
  std::vector<float> value;
  const bool constructed = line.accept(type.name);
  if (constructed && !line.accept("(")) line.expected("'('");
  do {
    value.push_back(line.value());
  } while (line.accept(","));
  if (constructed && !line.accept(")")) line.expected("')'");
  if (value.size() == 1) value.resize(type.size, value.front());
  return value;
}

KernelUniform read_uniform(Declaration& line) {
  const TypeName type = line.type();
  KernelUniform uniform{.name = line.name(), .size = type.size, .dtype = type.dtype};
  if (line.accept("=")) uniform.value = read_default(line, type);
  if (line.accept("range")) {
    const auto low = line.number<float>();
    line.accept(",");
    uniform.range = {low, line.number<float>()};
  }
  return uniform;
}

void read_declaration(Declaration& line, KernelDefinition& definition) {
  if (line.accept("name")) {
    definition.name = line.name();
  } else if (line.accept("input")) {
    definition.inputs.push_back(read_input(line));
  } else if (line.accept("uniform")) {
    definition.uniforms.push_back(read_uniform(line));
  } else if (line.accept("output")) {
    const TypeName type = line.type();
    definition.outputs.push_back({line.name(), type.dtype, type.size});
  } else if (line.accept("max_steps")) {
    definition.max_steps = line.number<std::int64_t>();
  } else {
    line.expected("name, input, uniform, output or max_steps");
  }
}

void read_version(Declaration& line, std::string_view origin) {
  if (!line.accept("version"))
    line.expected(fmt::format("'version {}' as the first declaration", format_version));
  if (const int version = line.number<int>(); version != format_version) {
    fail(ErrorCode::Unsupported, "{}: the kernel file has version {}, and this release reads version {}",
         origin, version, format_version);
  }
}

std::string file_stem(std::string_view path) {
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::string(file.substr(0, file.rfind('.')));
}

}  // namespace

CustomKernel CustomKernel::parse(std::string_view text, std::string_view origin) {
  KernelDefinition definition{.name = file_stem(origin), .origin = std::string(origin)};
  const std::vector<Token> tokens = ops::tokenize(text, origin);
  std::vector<Token> glsl;
  bool has_version = false;
  for (auto first = tokens.begin(); first != tokens.end();) {
    const auto last =
        std::find_if(first, tokens.end(), [&](const Token& token) { return token.line != first->line; });
    if (last - first >= 3 && first[0] == "#" && first[1] == "pragma" && first[2] == "tessera") {
      Declaration line({first + 3, last}, origin, first->line);
      if (std::exchange(has_version, true)) {
        read_declaration(line, definition);
      } else {
        read_version(line, origin);
      }
      line.finish();
    } else {
      glsl.insert(glsl.end(), first, last);
    }
    first = last;
  }
  if (!has_version) {
    fail(ErrorCode::BadFormat, "{}: this is no kernel file; one starts with '#pragma tessera version {}'",
         origin, format_version);
  }
  definition.source = ops::spell(glsl);
  return CustomKernel(std::move(definition));
}

}  // namespace tessera
