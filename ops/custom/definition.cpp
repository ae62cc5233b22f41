#include "ops/custom/definition.hpp"

#include <cmath>
#include <set>

#include "ops/support/arguments.hpp"

namespace tessera::ops {
namespace {

constexpr std::size_t max_outputs = 8;

bool is_identifier(std::string_view name) {
  const std::string_view allowed = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos &&
         allowed.find(name[0]) > 9 && name.find("__") == std::string_view::npos && !name.starts_with("gl_");
}

void check_definition(const KernelDefinition& definition) {
  const std::string& op = definition.origin;
  require(!definition.name.empty(), "kernel: a kernel needs a name");
  require(!definition.outputs.empty(), "{}: the kernel declares no output, and needs one", op);
  require(definition.max_steps >= 0, "{}: max_steps is {}, but cannot be negative", op, definition.max_steps);
  const auto limit = [&](std::string_view what, std::size_t count, std::size_t most) {
    if (count <= most) return;
    fail(ErrorCode::LimitExceeded, "{}: the kernel declares {} {}, and the limit is {}; split it", op, count,
         what, most);
  };
  limit("inputs", definition.inputs.size(), graph::max_kernel_inputs);
  limit("outputs", definition.outputs.size(), max_outputs);
  // llvmpipe also counts the test that ends each inner loop, which can double the steps.
  limit("steps", definition.max_steps, glsl::max_loop_steps / 2);

  std::set<std::string> taken{"main", "position", "output_size", "void",   "float", "int",
                              "bool", "const",    "in",          "out",    "if",    "else",
                              "for",  "while",    "true",        "return", "false"};
  const auto declare = [&](const std::string& name, DType type, int size) {
    require(is_identifier(name), "{}: '{}' cannot be a name in GLSL", op, name);
    require(taken.insert(name).second, "{}: the name '{}' is taken; choose another", op, name);
    require(type == DType::Float32 || type == DType::Int32 || type == DType::Boolean,
            "{}: '{}' is {}, but must be float32, int32 or bool", op, name, type);
    require(size >= 1 && size <= 4, "{}: '{}' has size {}, but must have 1 to 4", op, name, size);
  };
  for (const KernelInput& input : definition.inputs) {
    for (const char* suffix : {"", "_near", "_at", "_size"})
      declare(input.name + suffix, input.dtype, input.size);
  }
  for (const KernelOutput& output : definition.outputs) declare(output.name, output.dtype, output.size);
  for (const KernelUniform& uniform : definition.uniforms) {
    declare(uniform.name, uniform.dtype, uniform.size);
    if (const auto range = uniform.range) {
      require(range->low <= range->high, "{}: the range of '{}' is {} to {}, but must ascend", op,
              uniform.name, range->low, range->high);
    }
    if (!uniform.value.empty()) check_numbers(op, uniform, uniform.value);
  }
}

std::uint64_t hash_of(const KernelDefinition& definition, const KernelSource& source) {
  std::string text = definition.origin + '\n' + definition.source;
  for (const KernelInput& input : definition.inputs) {
    text += fmt::format("\ninput {} {} {} {}", input.dtype, input.name, static_cast<int>(input.edge),
                        input.constant);
    if (input.size > 1) text += fmt::format(" {}", input.size);
  }
  for (const KernelUniform& uniform : definition.uniforms) {
    text += fmt::format("\nuniform {} {} {}", uniform.dtype, uniform.name, uniform.size);
    if (uniform.range) text += fmt::format(" {} {}", uniform.range->low, uniform.range->high);
  }
  for (const KernelOutput& output : definition.outputs) {
    text += fmt::format("\noutput {} {}", output.dtype, output.name);
    if (output.size > 1) text += fmt::format(" {}", output.size);
  }
  if (source.counts_steps) text += fmt::format("\nmax_steps {}", definition.max_steps);
  return glsl::hash_bytes(std::as_bytes(std::span(text)));
}

}  // namespace

void check_numbers(std::string_view op, const KernelUniform& uniform, const std::vector<float>& numbers) {
  require(std::ssize(numbers) == uniform.size, "{}: the uniform '{}' takes {} number(s), but has {}", op,
          uniform.name, uniform.size, numbers.size());
  for (const float number : numbers) {
    require(uniform.dtype != DType::Int32 || (number == std::trunc(number) && std::abs(number) < 0x1p24F),
            "{}: the uniform '{}' takes whole numbers below 16777216, or an int32 tensor, but has {}", op,
            uniform.name, number);
    if (const auto range = uniform.range) {
      require(number >= range->low && number <= range->high,
              "{}: the uniform '{}' takes {} to {}, but has {}", op, uniform.name, range->low, range->high,
              number);
    }
  }
}

UserKernel checked_kernel(KernelDefinition definition) {
  if (definition.origin.empty()) definition.origin = definition.name;
  check_definition(definition);
  KernelSource source = read_source(definition);
  const std::uint64_t hash = hash_of(definition, source);
  return {std::move(definition), std::move(source), hash};
}

}  // namespace tessera::ops
