#include "planned.hpp"

namespace tessera::bench {
namespace {

Inputs make_data(const Planned& work) {
  Random random;
  Inputs data;
  for (const Shape& shape : work.inputs) data.push_back(Data::random(shape, random));
  for (const Shape& shape : work.weights) {
    data.push_back(Data::random(shape, random, -work.weight_limit, work.weight_limit));
  }
  return data;
}

PlanCase upload(const Engine& engine, const std::string& name, const Planned& work, const Inputs& data) {
  std::vector<Argument> arguments;
  Tensors inputs;
  Tensors operands;
  for (const Data& values : data) {
    const Tensor tensor = engine.tensor(values.shape, values.values);
    if (inputs.size() < work.inputs.size()) {
      arguments.emplace_back(tensor.eval());
      operands.push_back(inputs.emplace_back(engine.input(values.shape)));
    } else {
      operands.push_back(tensor);
    }
  }
  return {name, [=] { return engine.compile(inputs, {work.op(operands)}); }, arguments};
}

Result run_planned(const Engine& engine, const std::string& name, const Planned& work, bool may_queue) {
  const Inputs data = make_data(work);
  PlanCase uploaded;
  Plan plan;
  Tensors outputs;
  const auto prepare = [&] {
    uploaded = upload(engine, name, work, data);
    plan = uploaded.compile();
  };
  const auto submit = [&] {
    outputs.clear();  // A result that is still held would keep its texture.
    outputs = plan.run(uploaded.arguments);
  };
  Result result = measure(engine, {prepare, submit, may_queue});
  const Data actual = download(outputs.front());
  check(
      result, actual, [&](const Point& at) { return work.expected(at, data); }, tolerance_of(engine),
      work.checked_points);

  for (double* time : {&result.median_ms, &result.min_ms, &result.submit_ms}) *time /= work.layers;
  result.flops = work.flops;
  if (work.flops == 0) {
    std::size_t elements = actual.values.size();
    for (const Data& values : data) elements += values.values.size();
    result.bytes = static_cast<double>(elements) * (engine.options().precision == Precision::Float32 ? 4 : 2);
  }
  return result;
}

Plan deferred_plan(const Engine& engine, const Planned& work) {
  Tensors inputs;
  for (const Shape& shape : work.inputs) inputs.push_back(engine.input(shape));
  Tensors operands = inputs;
  for (const Shape& shape : work.weights)
    operands.push_back(engine.tensor(Array::zeros(shape, DType::Float32)));
  return engine.compile(inputs, {work.op(operands)}, {.deferred = true});
}

}  // namespace

Case planned(const std::string& name, const Planned& work, bool may_queue) {
  return {name, [=](const Engine& engine) { return std::vector{run_planned(engine, name, work, may_queue)}; },
          [=](const Engine& engine) { return upload(engine, name, work, make_data(work)); },
          [=](const Engine& engine) { return deferred_plan(engine, work); }};
}

}  // namespace tessera::bench
