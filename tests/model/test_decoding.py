import zlib

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from drkqg.model.decoding import Decoding
from drkqg.model.prompts import Prompt
from drkqg.model.tokens import END, PAD


class Oracle:
    """An engine whose next token is a function of all that is in its cache, so that a stale entry shows."""

    def __init__(self, next_token):
        self.next_token, self.cache, self.steps = next_token, [], 0

    def read(self, prompt):
        self.keys = len(prompt.context)
        return self

    def step(self, tokens, kept):
        assert kept <= len(self.cache)
        self.cache, self.steps = [*self.cache[:kept], *tokens], self.steps + 1
        chosen = [self.next_token(self.cache[: kept + n + 1]) for n in range(len(tokens))]
        return np.eye(50)[chosen] * 0.9 + 0.002, np.ones((len(tokens), self.keys))


def decode(engine, context, refusal=(END,), most=30):
    decoding = Decoding(engine, Prompt(context, [], [], None), refusal)
    return decoding.chance_of_refusal, [token.id for token in decoding.tokens(most)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(2, 4), min_size=1, max_size=30), st.integers(0, 1000))
def test_drafting_gives_what_one_token_a_step_would(context, seed):
    def next_token(before):
        return 2 + zlib.crc32(bytes(before), seed) % 3

    expected = [PAD]
    for _ in range(30):
        expected.append(next_token(expected))
    assert decode(Oracle(next_token), context, refusal=[2, 40])[1] == expected[1:]


def test_copying_takes_few_steps():
    context = [*range(10, 34), END]
    engine = Oracle(lambda before: context[min(len(before), len(context)) - 1])
    assert decode(engine, context)[1] == context
    assert engine.steps == 5


def test_a_refusal_is_measured_and_then_ruled_out():
    chance, tokens = decode(Oracle(lambda before: {PAD: 7, 7: 8}.get(before[-1], END)), [5], refusal=[7, 8])
    assert chance == 0.902**2
    assert tokens[0] != 7
