"""The time of a call from Python, in microseconds. It includes the call's own time in C++."""

import timeit

import tessera  # type: ignore

engine = tessera.Engine()
x = engine.input([256])
plan = engine.compile([x], [x * 2])
values = engine.tensor([1.0] * 256).eval()
print(engine.renderer)
for call in "x * 2", "x.sum(0, keepdims=True)", "tessera.gelu(x)", "x[3:]", "plan.run(values)":
    seconds = min(timeit.repeat(call, number=2000, repeat=17, globals=globals())) / 2000
    print(f"{call:28} {seconds * 1e6:.2f}")
