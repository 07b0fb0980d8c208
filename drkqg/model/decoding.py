"""Greedy decoding that drafts from the prompt.

Queries and grounded replies mostly copy. So each step also feeds the tokens that follow the likeliest place in the
prompt, and keeps as many as the model would itself have chosen. The result is that of one token a step, in fewer steps.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from drkqg.model.engine import Engine
from drkqg.model.prompts import Prompt
from drkqg.model.tokens import END, PAD

DRAFT_TOKENS = (3, 5, 7)  # After a match of one, two, and three or more tokens.


class Token(NamedTuple):
    id: int
    probability: float
    attention: np.ndarray  # [context]


class Decoding:
    """Writes one output. `refusal` is how the output would open if there were nothing to write."""

    def __init__(self, engine: Engine, prompt: Prompt, refusal: Sequence[int]) -> None:
        self._context = prompt.context
        self._reading = engine.read(prompt)
        self._opening = list(refusal[:-1])
        self._first = probabilities, _ = self._reading.step([PAD, *self._opening], kept=0)
        chances = probabilities[np.arange(len(refusal)), refusal]
        self.chance_of_refusal = float(chances.prod())
        if chances[1:].prod() > 0.5:  # Whoever reads on has ruled the refusal out.
            probabilities[0, refusal[0]] = 0

    def tokens(self, most: int) -> Iterator[Token]:
        """Up to `most` tokens, the last of which is END if the output is complete."""
        written: list[int] = []
        draft = self._opening
        probabilities, attention = self._first
        while True:
            for row, drafted in enumerate([*draft, None]):
                token = int(probabilities[row].argmax())
                yield Token(token, float(probabilities[row, token]), attention[row])
                written.append(token)
                if token == END or len(written) == most:
                    return
                if token != drafted:
                    break
            draft = draft_from(self._context, written, attention[row])
            probabilities, attention = self._reading.step([token, *draft], kept=len(written))


def draft_from(context: Sequence[int], written: Sequence[int], attention: np.ndarray) -> list[int]:
    """What follows the longest match for the end of `written`. Of equal matches, the one that was looked at most."""
    matches = [
        (_match_length(context, at, written), attention[at], at)
        for at, token in enumerate(context)
        if token == written[-1]
    ]
    if not matches:
        return []
    length, _, at = max(matches)
    return list(context[at + 1 : at + 1 + DRAFT_TOKENS[length - 1]])


def _match_length(context: Sequence[int], at: int, written: Sequence[int]) -> int:
    most = min(len(DRAFT_TOKENS), at + 1, len(written))
    return next((back for back in range(1, most) if context[at - back] != written[-1 - back]), most)
