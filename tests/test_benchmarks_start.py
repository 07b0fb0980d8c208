"""Most benchmarks are too slow for the tests, but none may fall behind the code that it imports."""

from importlib import import_module
from pkgutil import iter_modules

import benchmarks


def test_every_benchmark_can_be_imported():
    modules = [import_module(f"benchmarks.{found.name}") for found in iter_modules(benchmarks.__path__)]
    assert sum(hasattr(module, "main") for module in modules) >= 5
