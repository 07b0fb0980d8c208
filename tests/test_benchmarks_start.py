"""Most benchmarks are too slow for the tests, but none may fall behind the code that it imports."""

from importlib import import_module
from pkgutil import iter_modules

import benchmarks


def test_every_benchmark_can_be_imported():
    names = {found.name for found in iter_modules(benchmarks.__path__)} - {"emulated_gpu"}  # It runs in a Space.
    modules = [import_module(f"benchmarks.{name}") for name in names]
    assert sum(hasattr(module, "main") for module in modules) >= 5
