"""The state of a run, saved so that a kill at any moment leaves a whole one."""

import pickle
from pathlib import Path

import torch

from drkqg.errors import DrkqgError
from drkqg.model.network import Network
from drkqg.training.processes import console


class Checkpoint:
    FORMAT_VERSION = 1

    def __init__(self, path: Path, run: str, network: Network, optimizer: torch.optim.Optimizer) -> None:
        self.path = path
        self._identity = {"format_version": self.FORMAT_VERSION, "run": run}
        self._network = network
        self._optimizer = optimizer

    def save(self, step: int) -> None:
        state = {"step": step, "weights": self._network.trainable(), "optimizer": self._optimizer.state_dict()}
        partial = self.path.with_suffix(".partial")
        torch.save(self._identity | state, partial)
        partial.replace(self.path)

    def restore(self) -> int:
        """The number of steps already taken."""
        if not self.path.exists():
            return 0
        try:
            state = torch.load(self.path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise DrkqgError(f"{self.path} is damaged: delete it to start again.") from error
        if any(state[key] != value for key, value in self._identity.items()):
            raise DrkqgError(f"{self.path} is from a run with other data or settings: delete it, or change --out.")
        self._network.load_state_dict(state["weights"], strict=False)
        self._optimizer.load_state_dict(state["optimizer"])
        console.log(f"Resuming after step {state['step']}")
        return int(state["step"])
