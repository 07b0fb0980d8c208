"""What decoding asks of a module, so that it runs alike on the plain model and on the fast path."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from drkqg.model.prompts import Prompt


class Reading(Protocol):
    """One prompt, encoded, with the key/value cache of what has been written about it."""

    def step(self, tokens: Sequence[int], kept: int) -> tuple[np.ndarray, np.ndarray]:
        """Feeds `tokens` after the first `kept` cached ones.

        Returns the next token's probabilities [tokens, vocabulary] and the attention [tokens, context].
        """


class Engine(Protocol):
    def read(self, prompt: Prompt) -> Reading: ...
