"""make_stub.py MODULE STUB: writes the type stub of the built module, which has the registry's ops."""

import importlib
import importlib.util
import sys
from pathlib import Path

spec = importlib.util.spec_from_file_location("tessera", sys.argv[1])
assert spec is not None and spec.loader is not None
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
generator = importlib.import_module("nanobind.stubgen").StubGen(module)
generator.put(module)
stub = generator.get()
# The method `numpy` and the op `slice` hide those names.
for hidden, alias in {
    "import numpy\n": "import builtins\nimport numpy as np\n",
    "import numpy.typing\n": "import numpy.typing as npt\n",
    "numpy.typing.": "npt.",
    "numpy.dtype": "np.dtype",
    "slice | Sequence[slice]": "builtins.slice | Sequence[builtins.slice]",
}.items():
    stub = stub.replace(hidden, alias)
Path(sys.argv[2]).write_text(stub)
