"""Runs a module of this package in any Python, which sees nothing else of our environment.

python -P boot.py MODULE ARGUMENT...
"""

import runpy
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

if __name__ == "__main__":
    spec = spec_from_file_location("sycl_bench", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])
    runpy.run_module(sys.argv.pop(1), run_name="__main__")
