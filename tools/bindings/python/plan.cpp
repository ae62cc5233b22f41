// Textures, drawings, plans and reads that do not wait.

#include <fmt/core.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/variant.h>

#include <algorithm>

#include <tessera/ops/draw.hpp>

#include "tools/bindings/calls.hpp"
#include "tools/bindings/python/module.hpp"

namespace tessera::python {
namespace {

struct PyDrawing {
  PyTensor picture;
  DrawOptions options;
};

using PyPlan = Owned<Plan>;

struct PyReadback : Owned<Readback> {
  Shape shape;
  DType dtype;
};

template <class View>
void bind_view(nb::module_& module, const char* name, const char* usual_origin, const char* doc) {
  nb::class_<View>(module, name, doc)
      .def(
          "__init__",
          [](View* self, std::uint32_t gl_name, int width, int height, const std::string& format,
             const std::string& origin, std::optional<std::array<int, 4>> rect) {
            if (origin != "top_left" && origin != "bottom_left")
              throw nb::value_error("the origin is 'top_left' or 'bottom_left'");
            View view{gl_name, width, height, format_from(format),
                      origin == "top_left" ? Origin::TopLeft : Origin::BottomLeft};
            if (rect) view.rect = Rect{(*rect)[0], (*rect)[1], (*rect)[2], (*rect)[3]};
            new (self) View(view);
          },
          "name"_a, "width"_a, "height"_a, nb::kw_only(), "format"_a = "rgba8", "origin"_a = usual_origin,
          "rect"_a = nb::none());
}

nb::list run_plan(const PyPlan& self, const nb::args& values,
                  const std::vector<std::optional<Target>>& targets, std::int64_t steps,
                  const nb::kwargs& named) {
  const auto lock = self.owner->turn();
  std::vector<Argument> arguments;
  arguments.reserve(values.size() + named.size());
  for (const nb::handle value : values) arguments.push_back(argument_from(value, *self.owner));
  for (const auto [name, value] : named)
    arguments.emplace_back(nb::cast<std::string>(name), argument_from(value, *self.owner));
  std::vector<Target> views;
  views.reserve(targets.size());
  for (const std::optional<Target>& target : targets) views.push_back(target.value_or(no_target));
  return list_from(self.owner, self.owner->waiting([&] { return self.value.run(arguments, views, steps); }));
}

Owned<Plan> compile_plan(const PyEngine& self, const std::vector<PyTensor>& inputs,
                         const std::vector<std::variant<PyTensor, PyDrawing>>& outputs,
                         const std::vector<std::pair<PyTensor, PyTensor>>& updates, bool deferred) {
  return {self.owner, self.owner->waiting([&] {
            std::vector<Tensor> given(inputs.size());
            std::ranges::transform(inputs, given.begin(), &PyTensor::value);
            std::vector<PlanOutput> results;
            results.reserve(outputs.size());
            for (const auto& output : outputs) {
              const auto* shown = std::get_if<PyDrawing>(&output);
              results.push_back(shown != nullptr ? PlanOutput(drawing(shown->picture.value, shown->options))
                                                 : std::get<PyTensor>(output).value);
            }
            PlanOptions options{.deferred = deferred};
            for (const auto& [state, next] : updates) options.updates.push_back({state.value, next.value});
            return self.owner->engine.compile(given, results, options);
          })};
}

/// What `make` gives for the engine, in its turn.
template <class Make>
PyTensor stand_in(const PyEngine& self, const Make& make) {
  const auto lock = self.owner->turn();
  return {self.owner, make(self.owner->engine)};
}

void bind_inputs(nb::class_<PyEngine>& engine) {
  using Self = const PyEngine&;
  using Text = const std::string&;
  engine
      .def(
          "input",
          [](Self self, const std::vector<std::int64_t>& shape, nb::handle dtype, Text name) {
            return stand_in(
                self, [&](const Engine& it) { return it.input(Shape(shape), dtype_from(dtype), name); });
          },
          "shape"_a, "dtype"_a = "float32", "name"_a = "",
          "Stands for a tensor or an array that a plan gets in each run.")
      .def(
          "image_input",
          [](Self self, int width, int height, Text format, Text name) {
            return stand_in(self, [&](const Engine& it) {
              return it.image_input({width, height, format_from(format), name});
            });
          },
          "width"_a, "height"_a, "format"_a = "rgba8", "name"_a = "",
          "Stands for a Texture that a plan reads in place.")
      .def(
          "scalar_input",
          [](Self self, Text name) {
            return stand_in(self, [&](const Engine& it) { return it.scalar_input(name); });
          },
          "name"_a = "", "Stands for a number.")
      .def(
          "vector_input",
          [](Self self, int size, Text name) {
            return stand_in(self, [&](const Engine& it) { return it.vector_input(size, name); });
          },
          "size"_a, "name"_a = "", "Stands for a list or a tuple of up to 16 numbers.")
      .def(
          "state",
          [](Self self, nb::handle initial) {
            return stand_in(self,
                            [&](const Engine& it) { return it.state(tensor_from(initial, *self.owner)); });
          },
          "initial"_a, "Stands for a value that a plan carries from run to run.");
}

}  // namespace

PixelFormat format_from(const std::string& name) {
  const auto* found = std::ranges::find(bindings::pixel_formats, name, &bindings::NamedFormat::name);
  if (found == bindings::pixel_formats.end())
    throw nb::value_error(fmt::format("'{}' is not a pixel format such as 'rgba8' or 'r32f'", name).c_str());
  return found->format;
}

Argument argument_from(nb::handle value, const Owner& owner) {
  if (nb::isinstance<PyTensor>(value)) return nb::cast<const PyTensor&>(value).value;
  if (nb::isinstance<TextureView>(value)) return nb::cast<TextureView>(value);
  if (std::vector<float> numbers;
      (PyTuple_Check(value.ptr()) || PyList_Check(value.ptr())) && nb::try_cast(value, numbers))
    return numbers;
  if (float number = 0; !nb::hasattr(value, "__len__") && nb::try_cast(value, number)) return number;
  return tensor_from(value, owner);
}

void bind_plan(nb::module_& module, nb::class_<PyEngine>& engine) {
  bind_view<TextureView>(module, "Texture", "top_left",
                         "Describes a 2D texture of yours. `rect` is x, y, width and height.");
  bind_view<FramebufferView>(module, "Framebuffer", "bottom_left",
                             "Describes a framebuffer of yours. The name 0 is the window.");
  nb::class_<PyDrawing>(module, "Drawing",
                        "A picture, whose floats span 0..1, on its way into a Texture or a Framebuffer.")
      .def(
          "__init__",
          [](PyDrawing* self, const PyTensor& picture, const std::string& format, bool smooth, bool blend,
             bool premultiply, bool linear_light) {
            new (self) PyDrawing{picture,
                                 {.premultiply = premultiply,
                                  .filter = smooth ? Filter::Linear : Filter::Nearest,
                                  .linear_light = linear_light,
                                  .format = format_from(format),
                                  .blend = blend}};
          },
          "picture"_a, nb::kw_only(), "format"_a = "rgba8", "smooth"_a = false, "blend"_a = false,
          "premultiply"_a = false, "linear_light"_a = false)
      .def(
          "draw",
          [](const PyDrawing& self, const Target& target) {
            self.picture.owner->waiting([&] { draw(self.picture.value, target, self.options); });
          },
          "target"_a, "Draws it now, without a plan.");

  using Self = const PyPlan&;
  nb::class_<PyPlan>(module, "Plan", "Compiled work that can be replayed.")
      .def("run", run_plan, "arguments"_a, "targets"_a = nb::tuple(), "steps"_a = 1, "named"_a,
           nb::sig("def run(self, *arguments: object, targets: collections.abc.Sequence[Texture | "
                   "Framebuffer | None] = (), steps: int = 1, **named: object) -> list[Tensor]"),
           "Draws the drawings into `targets`, and gives the other outputs. Does not wait for the GPU.")
      .def(
          "prepare",
          [](Self self, double seconds) {
            const std::chrono::microseconds slice(
                static_cast<std::int64_t>(seconds > 0 ? std::min(seconds, 1e6) * 1e6 : 0));
            return self.owner->waiting([&] { return self.value.prepare(slice); });
          },
          "seconds"_a, "Compiles a deferred plan for about so long, and tells whether it is ready.")
      .def(
          "state",
          [](Self self, const PyTensor& state) {
            return PyTensor{self.owner, self.owner->waiting([&] { return self.value.state(state.value); })};
          },
          "state"_a, "The present value of a state.")
      .def(
          "set_state",
          [](Self self, const PyTensor& state, nb::handle value) {
            const auto lock = self.owner->turn();
            const Tensor tensor = tensor_from(value, *self.owner);
            self.owner->waiting([&] { self.value.set_state(state.value, tensor); });
          },
          "state"_a, "value"_a, "Gives a state its present value.")
      .def(
          "reset", [](Self self) { self.owner->waiting([&] { self.value.reset(); }); },
          "Puts every state back to its initial value.");
  bind_inputs(engine);
  engine.def("compile", compile_plan, "inputs"_a, "outputs"_a, nb::kw_only(), "updates"_a = nb::tuple(),
             "deferred"_a = false,
             "A plan from `inputs` to `outputs`. `updates` pairs each state with its next value.");

  nb::class_<PyReadback>(module, "Readback", "A download that is under way.")
      .def(
          "__init__",
          [](PyReadback* self, const PyTensor& tensor) {
            new (self)
                PyReadback{{tensor.owner, tensor.owner->waiting([&] { return tensor.value.read_async(); })},
                           tensor.value.shape(),
                           tensor.value.dtype()};
          },
          "tensor"_a)
      .def(
          "ready",
          [](const PyReadback& self) { return self.owner->waiting([&] { return self.value.ready(); }); },
          "Whether `numpy` would not wait.")
      .def(
          "numpy",
          [](const PyReadback& self) {
            return numpy_array(*self.owner, self.shape, self.dtype,
                               [&](std::span<std::byte> bytes) { self.value.get_into(bytes); });
          },
          nb::sig("def numpy(self) -> numpy.typing.NDArray[typing.Any]"), "The values.");
}

}  // namespace tessera::python
