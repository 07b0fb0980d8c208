"""Shares the processor fairly: one step of one visitor's decoding runs at a time, first come, first served.

Nothing is held between steps, so a visitor who stops, or waits for a source, holds nobody up.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


# A lock would not do: the thread that has just released one usually wins it again.
_workers: dict[int, ThreadPoolExecutor] = {}  # By process, since threads do not survive a fork.


def in_turn(work: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @wraps(work)
    def wait(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        worker = _workers.setdefault(os.getpid(), ThreadPoolExecutor(1, thread_name_prefix="model"))
        return worker.submit(work, *args, **kwargs).result()

    return wait
