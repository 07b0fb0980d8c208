"""The fast path on a CPU: the int8 graphs that `export.py` derives from the model, run by ONNX Runtime."""

import hashlib
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime
from filelock import FileLock

from drkqg.errors import DrkqgError
from drkqg.model.config import MODULES, ModuleName
from drkqg.model.engine import Engine
from drkqg.model.prompts import Prompt
from drkqg.model.turnstile import in_turn

MOST_THREADS = 4  # A step is too short to share among more.

_DEFINITION = (
    "anatomy",
    "export",
    "knowledge_attention",
    "layers",
    "network",
    "pointer",
    "positions",
    "quantised",
    "time_aware",
)

log = logging.getLogger(__name__)


def load_engines(folder: Path, cache: Path, digest: str) -> dict[ModuleName, Engine]:
    """The graphs are kept in `cache`, under a name that changes with the weights and with the code."""
    code = b"".join(Path(__file__).with_name(f"{name}.py").read_bytes() for name in _DEFINITION)
    graphs = cache / f"{digest}-{hashlib.sha256(code).hexdigest()[:8]}"
    if not graphs.is_dir():
        try:
            _export(folder, graphs)
        except OSError as error:
            raise DrkqgError(f"Cannot write the fast model to {cache}: {error.strerror}.") from error
    return {module: FastEngine(graphs, module) for module in MODULES}


def _export(folder: Path, graphs: Path) -> None:
    graphs.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(graphs.parent / "lock"), TemporaryDirectory(dir=graphs.parent) as scratch:
        if graphs.is_dir():  # Another process has just made them.
            return
        log.info("Preparing the model for this processor. This happens once, and takes under a minute.")
        partial = Path(scratch, "graphs")
        partial.mkdir()
        command = [sys.executable, "-m", "drkqg.model.export", str(folder.resolve()), str(partial.resolve())]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True, check=False)
        if done.returncode:
            cause = (done.stderr.splitlines() or ["it was killed, perhaps for lack of memory"])[-1].rstrip(".")
            raise DrkqgError(f"The fast model could not be prepared (--plain runs without it): {cause}.")
        partial.rename(graphs)


class Graph:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = _thread_count()
        options.log_severity_level = 3
        options.enable_mem_pattern = False  # It would keep a plan for every length of input that it has seen.
        options.enable_cpu_mem_arena = False  # It fragments, and keeps growing, when turns overlap.
        # Each graph has threads of its own, which would go on spinning while the next graph runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.inputs = {value.name: value.shape for value in self._session.get_inputs()}
        self._outputs = [value.name for value in self._session.get_outputs()]

    @in_turn
    def run(self, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        results = self._session.run(self._outputs, {name: values[name] for name in self.inputs})
        return dict(zip(self._outputs, results, strict=True))


class FastEngine:
    def __init__(self, graphs: Path, module: ModuleName) -> None:
        self._read, self._step = (Graph(graphs / f"{module}-{part}.onnx") for part in ("read", "step"))
        self._empty_cache = {
            name: np.zeros((1, shape[1], 0, shape[3]), np.float32)
            for name, shape in self._step.inputs.items()
            if name.startswith("cache")
        }

    def read(self, prompt: Prompt) -> "FastReading":
        values = {name: np.array([getattr(prompt, name)], np.int64) for name in ("context", "ages", "knowledge")}
        return FastReading(self._step, values | self._read.run(values) | self._empty_cache)


class FastReading:
    def __init__(self, step: Graph, values: dict[str, np.ndarray]) -> None:
        self._step = step
        self._values = values

    def step(self, tokens: Sequence[int], kept: int) -> tuple[np.ndarray, np.ndarray]:
        self._values |= {"tokens": np.array([tokens], np.int64), "kept": np.array(kept, np.int64)}
        results = self._step.run(self._values)
        probabilities, attention = results.pop("probabilities"), results.pop("attention")
        self._values |= {name.removeprefix("next_"): cache for name, cache in results.items()}
        return probabilities[0], attention[0]


def _thread_count() -> int:
    """Honours OMP_NUM_THREADS, as torch does: in a container, the processor count is the host's."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return int(asked) if asked.isdigit() else min(os.cpu_count() or 1, MOST_THREADS)
