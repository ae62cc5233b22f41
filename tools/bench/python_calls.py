

def measure(call: str, note: str = "") -> None:
    seconds = min(timeit.repeat(call, number=2000, repeat=7, globals=globals())) / 2000
    print(f"{call + note:28} {seconds * 1e6:.2f}")


for call in "x * 2", "x.sum(0, keepdims=True)", "tessera.gelu(x)", "x[3:]", "plan.run(values)":
    measure(call)
with engine.pinned():
    measure("plan.run(values)", ", pinned")
