#include "tools/pipeline/kernel_step.hpp"

#include <algorithm>
#include <ranges>

#include <tessera/io.hpp>
#include <tessera/unstable/files.hpp>
#include <tessera/unstable/kernel.hpp>

#include "tools/pipeline/controls.hpp"
#include "tools/pipeline/operand.hpp"
#include "tools/pipeline/paths.hpp"

namespace tessera::pipeline {
namespace {

/// A kernel takes no more, and a uniform that is an input of the plan counts as one.
constexpr std::size_t most_kernel_tensors = 12;

CustomKernel read_kernel(const std::string& path) {
  const io::Bytes bytes = unstable::read_file(path, unstable::max_kernel_bytes);
  return CustomKernel::parse({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, path);
}

const KernelSetting* use_setting(KernelSettings& own, KernelSettings& shared, const std::string& name) {
  const KernelSetting* setting = nullptr;
  for (KernelSettings* settings : {&shared, &own}) {
    if (const auto found = settings->find(name); found != settings->end()) {
      found->second.used = true;
      setting = &found->second;
    }
  }
  return setting;
}

std::vector<float> parse_uniform(const KernelUniform& uniform, const std::string& text) try {
  std::vector<float> numbers = parse_numbers(text == "true" ? "1" : text == "false" ? "0" : text);
  if (numbers.size() == 1) numbers = std::vector<float>(uniform.size, numbers[0]);
  if (std::ssize(numbers) != uniform.size) {
    fail_usage("'{}' is {} numbers, but the uniform has {}", text, numbers.size(), uniform.size);
  }
  return numbers;
} catch (const UsageError& error) {
  fail_usage("--set {}: {}", uniform.name, error.what());
}

class UniformControls : public Controls {
 public:
  void add(const KernelUniform& uniform, const std::vector<float>& numbers) {
    list.push_back({.name = uniform.name, .numbers = numbers, .dtype = uniform.dtype});
    if (uniform.range) list.back().range = {uniform.range->low, uniform.range->high};
    first_numbers_.push_back(numbers);
  }

  [[nodiscard]] std::vector<std::pair<std::string, std::vector<float>>> arguments() const override {
    std::vector<std::pair<std::string, std::vector<float>>> given;
    given.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) given.emplace_back(list[i].name, list[i].numbers);
    return given;
  }

  void write(StepRequest& request) const override {
    for (std::size_t i = 0; i < list.size(); ++i) {
      const Assignment setting{
          .name = list[i].name, .value = numbers_text(list[i].numbers), .is_optional = true};
      const auto found = std::ranges::find(request.settings, setting.name, &Assignment::name);
      if (found != request.settings.end()) {
        *found = setting;
      } else if (list[i].numbers != first_numbers_[i]) {
        request.settings.push_back(setting);
      }
    }
  }

 private:
  std::vector<std::vector<float>> first_numbers_;
};

class KernelStep : public Step {
 public:
  KernelStep(const Engine& engine, const std::string& path, KernelSettings own, KernelSettings& shared,
             bool is_live)
      : kernel_(read_kernel(path)), path_(path) {
    const KernelDefinition& definition = kernel_.definition();
    for (const KernelInput& input : definition.inputs | std::views::drop(1)) {
      const KernelSetting* file = use_setting(own, shared, input.name);
      if (file == nullptr)
        fail_usage("{0} has the input '{1}'; give it with --set {1}=FILE", path, input.name);
      other_inputs_.emplace_back(engine, located(file->value, file->folder));
    }
    for (const KernelUniform& uniform : definition.uniforms) {
      const KernelSetting* setting = use_setting(own, shared, uniform.name);
      if (setting != nullptr && is_reference(setting->value)) {
        computed_uniforms_.emplace(uniform.name, Source(engine, setting->value));
      } else if (setting != nullptr || !uniform.value.empty()) {
        const std::vector<float> numbers =
            setting != nullptr ? parse_uniform(uniform, setting->value) : uniform.value;
        call_.uniforms.emplace_back(uniform.name, Argument(numbers));
        controls_->add(uniform, numbers);
      } else {
        fail_usage("{0} has no default for '{1}'; give it with --set {1}=VALUE", path, uniform.name);
      }
    }
    refuse_unused(own, fmt::format("it follows {}, which has no", path));
    if (!is_live || controls_->list.empty()) {
      controls_.reset();
    } else if (definition.inputs.size() + definition.uniforms.size() > most_kernel_tensors) {
      for (Control& control : controls_->list) control.is_built_in = true;
    } else {
      for (const Control& control : controls_->list)
        controls_->inputs.push_back(engine.vector_input(static_cast<int>(control.numbers.size())));
    }
  }

  [[nodiscard]] std::shared_ptr<Controls> controls(const Value& /*input*/) const override {
    return controls_;
  }

  [[nodiscard]] std::string name() const override { return file_name(path_); }

  [[nodiscard]] std::vector<Value> apply(const Value& input, const Scope& scope) const override {
    std::vector<Tensor> inputs{input.tensor};
    for (const Source& source : other_inputs_) inputs.push_back(source.in(scope).tensor);
    KernelCall call = call_;
    for (const auto& [uniform, source] : computed_uniforms_)
      call.uniforms.emplace_back(uniform, source.in(scope).tensor);
    const auto run = [&] {
      return kernel_.definition().inputs.empty() ? generated(input.tensor, call) : kernel_(inputs, call);
    };
    // This also refuses numbers outside their range, which a tensor's would only be clamped to.
    std::vector<Tensor> outputs = run();
    if (controls_ && !controls_->inputs.empty()) {
      for (std::size_t i = 0; i < controls_->inputs.size(); ++i)
        call.uniforms[i].value = controls_->inputs[i];
      outputs = run();
    }
    std::vector<Value> results;
    results.reserve(outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      results.push_back(derive(input, outputs[i], guessed(input.tensor.shape(), outputs[i].shape()),
                               outputs.size() > 1 ? kernel_.definition().outputs[i].name : ""));
    }
    return results;
  }

  [[nodiscard]] Footprint footprint(const Value& /*input*/, const Scope& /*scope*/) const override {
    if (std::ranges::any_of(other_inputs_, &Source::is_file) || !unstable::is_pointwise(kernel_)) {
      fail_usage("--patch: {} reads positions, neighbours or another input, so its reach is unknown", name());
    }
    return {};
  }

  [[nodiscard]] Placement placement(const Value& input, const Scope& /*scope*/,
                                    const Shape& result) const override {
    const Shape& shape = input.tensor.shape();
    return unstable::is_pointwise(kernel_) ? unmoved(shape, result) : guessed(shape, result);
  }

  [[nodiscard]] std::vector<std::string> sources() const override {
    std::vector<std::string> words = words_of(other_inputs_);
    words.insert(words.begin(), path_);
    for (const auto& [uniform, source] : computed_uniforms_) words.push_back(source.word());
    return words;
  }

 private:
  /// The outputs get the shape of `like`. A vector takes the place of its channels, if it has any.
  [[nodiscard]] std::vector<Tensor> generated(const Tensor& like, KernelCall call) const {
    const Shape shape = like.shape();
    const int size = kernel_.definition().outputs.front().size;
    const bool has_channels = shape.rank() > 2 || (shape.rank() > 0 && shape[-1] <= 4);
    call.shape = Shape(std::span(shape.begin(), shape.end() - (size > 1 && has_channels ? 1 : 0)));
    return kernel_.generate(like.engine(), call);
  }

  CustomKernel kernel_;
  std::string path_;
  std::vector<Source> other_inputs_;
  std::map<std::string, Source> computed_uniforms_;
  KernelCall call_;  ///< Its uniforms are in the order of the controls.
  std::shared_ptr<UniformControls> controls_ = std::make_shared<UniformControls>();
};

}  // namespace

KernelSettings settings_of(const std::vector<Assignment>& assignments) {
  KernelSettings settings;
  for (const auto& [name, value, folder, is_optional] : assignments) {
    if (!settings.emplace(name, KernelSetting{value, folder, is_optional}).second)
      fail_usage("--set {} is given twice; put each after its own --kernel", name);
  }
  return settings;
}

void refuse_unused(const KernelSettings& settings, std::string_view who) {
  for (const auto& [name, setting] : settings) {
    if (!setting.used) fail_usage("--set {}: {} uniform or further input of that name", name, who);
  }
}

std::unique_ptr<Step> make_kernel_step(const Engine& engine, const std::string& path, KernelSettings own,
                                       KernelSettings& shared, bool is_live) {
  return std::make_unique<KernelStep>(engine, path, std::move(own), shared, is_live);
}

}  // namespace tessera::pipeline
