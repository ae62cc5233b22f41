#include "tools/pipeline/kernel_step.hpp"

#include <algorithm>

#include <tessera/ops/kernel.hpp>
#include <tessera/unstable/files.hpp>

#include "tools/pipeline/command_line.hpp"
#include "tools/pipeline/input.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {
namespace {

CustomKernel read_kernel(const std::string& path) {
  const io::Bytes bytes = unstable::read_file(path);
  return CustomKernel::parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, path);
}

const std::string* use_setting(KernelSettings& settings, const std::string& name) {
  const auto found = settings.find(name);
  if (found == settings.end()) return nullptr;
  found->second.used = true;
  return &found->second.value;
}

Argument parse_uniform(const KernelUniform& uniform, const std::string& text) try {
  if (text == "true" || text == "false") return {uniform.name, text == "true" ? 1.0F : 0.0F};
  std::vector<float> numbers = parse_numbers(text);
  if (std::ssize(numbers) != uniform.size) {
    fail_usage("'{}' is {} numbers, but the uniform has {}", text, numbers.size(), uniform.size);
  }
  return {uniform.name, uniform.size == 1 ? Argument(numbers[0]) : Argument(std::move(numbers))};
} catch (const UsageError& error) {
  fail_usage("--set {}: {}", uniform.name, error.what());
}

class KernelStep : public Step {
 public:
  KernelStep(const Engine& engine, const std::string& path, KernelSettings& settings)
      : kernel_(read_kernel(path)), files_{path} {
    const KernelDefinition& definition = kernel_.definition();
    for (const KernelInput& input : std::span(definition.inputs).subspan(1)) {
      const std::string* file = use_setting(settings, input.name);
      if (file == nullptr)
        fail_usage("{0} has the input '{1}'; give it with --set {1}=FILE", path, input.name);
      other_inputs_.push_back(load_tensor(engine, *file));
      files_.push_back(*file);
    }
    for (const KernelUniform& uniform : definition.uniforms) {
      if (const std::string* text = use_setting(settings, uniform.name)) {
        call_.uniforms.push_back(parse_uniform(uniform, *text));
      } else if (uniform.value.empty()) {
        fail_usage("{0} has no default for '{1}'; give it with --set {1}=VALUE", path, uniform.name);
      }
    }
  }

  [[nodiscard]] std::string name() const override { return file_name(files_.front()); }

  [[nodiscard]] std::vector<Value> apply(const Value& input) const override {
    std::vector<Tensor> inputs{input.tensor};
    inputs.insert(inputs.end(), other_inputs_.begin(), other_inputs_.end());
    const std::vector<Tensor> outputs = kernel_(inputs, call_);
    std::vector<Value> results;
    results.reserve(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      results.push_back(
          derive(input, outputs[i], outputs.size() > 1 ? kernel_.definition().outputs[i].name : ""));
    }
    return results;
  }

  [[nodiscard]] Footprint footprint(const Value& /*input*/) const override {
    if (!other_inputs_.empty() || !is_elementwise()) {
      fail_usage("--patch: {} reads positions, neighbours or another input, so its reach is unknown", name());
    }
    return {};
  }

  [[nodiscard]] std::optional<Placement> placement(const Value& input, const Shape& result) const override {
    if (!is_elementwise()) return {};
    return stretched(input.tensor.shape(), result);
  }

  [[nodiscard]] std::vector<std::string> files() const override { return files_; }

 private:
  [[nodiscard]] bool is_elementwise() const {
    return std::ranges::none_of(std::array{"_near", "_at", "_size", "position"}, [&](std::string_view word) {
      return kernel_.definition().source.find(word) != std::string::npos;
    });
  }

  CustomKernel kernel_;
  std::vector<std::string> files_;
  std::vector<Tensor> other_inputs_;
  KernelCall call_;
};

}  // namespace

std::unique_ptr<Step> make_kernel_step(const Engine& engine, const std::string& path,
                                       KernelSettings& settings) {
  return std::make_unique<KernelStep>(engine, path, settings);
}

}  // namespace tessera::pipeline
