"""On a ZeroGPU Space: the model runs on a borrowed GPU when there is one to be had, and else on the CPU."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from drkqg.dialogue import Passage, Turn
from drkqg.model.interface import Model, Query, Reply
from drkqg.model.loading import load_model

GPU_SECONDS = 10  # A call is refused unless this much of the visitor's quota is left.

log = logging.getLogger(__name__)


class GpuFirst:
    def __init__(self, on_cpu: Model, on_gpu: Model, borrow: Callable[[Callable[..., Any]], Any]) -> None:
        """`borrow` is `spaces.GPU`: it runs a function in a forked process, and pickles its arguments and result."""
        self.version, self.languages, self._on_cpu = on_cpu.version, on_cpu.languages, on_cpu

        def run(method: str, *arguments: Any, **options: Any) -> Any:
            result = getattr(on_gpu, method)(*arguments, **options)
            # The sentences have to be written while the GPU is still here.
            return result._replace(sentences=list(result.sentences)) if isinstance(result, Reply) else result

        self._run_on_gpu = borrow(run)

    def write_query(self, message: str, history: Sequence[Turn], *, force_search: bool = False) -> Query:
        return self._run("write_query", message, history, force_search=force_search)

    def write_reply(
        self, message: str, history: Sequence[Turn], query: str, knowledge: Sequence[Passage]
    ) -> Reply | None:
        return self._run("write_reply", message, history, query, knowledge)

    def _run(self, method: str, *arguments: Any, **options: Any) -> Any:
        try:
            return self._run_on_gpu(method, *arguments, **options)
        except Exception as error:  # No quota left, no GPU free, or a worker that died.
            log.info("The CPU answers instead: %s.", getattr(error, "title", type(error).__name__))
            return getattr(self._on_cpu, method)(*arguments, **options)


def with_gpu(on_cpu: Model, name: str | None, *, wanted: bool) -> Model:
    """Call this before the app is launched, even if the GPU is not `wanted`."""
    import spaces

    borrow = spaces.GPU(duration=GPU_SECONDS)
    if not wanted:
        borrow(lambda: None)  # A ZeroGPU Space with no such function is stopped.
        return on_cpu
    return GpuFirst(on_cpu, load_model(name, device_map="cuda"), borrow)
