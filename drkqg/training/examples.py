"""Turns labelled dialogue turns into the token sequences that a module learns from."""

import random
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from drkqg.dialogue import Dialogue, Turn
from drkqg.model.config import Lengths, ModuleName
from drkqg.model.paper_layout import paper_prompt
from drkqg.model.prompts import DIVIDER, NO_SHORT_ANSWER, UNANSWERABLE, Prompt, query_prompt, response_prompt
from drkqg.model.tokens import END, Vocabulary
from drkqg.retrieval.source import Source
from drkqg.text import STOP_WORDS, contains
from drkqg.training import noise
from drkqg.training.knowledge import KnowledgePicker
from drkqg.training.recipe import Ingredient

TARGET_TOKENS = 96

_YES = re.compile(r"Yes\b")
_NO = re.compile(r"No[,.!]|Not (?:quite|really|exactly)\b")


@dataclass(frozen=True)
class Example:
    context: list[int]
    ages: list[int]
    knowledge: list[int]
    target: list[int]
    decisive: int  # How many of the target's first tokens decide whether the turn is right.

    @classmethod
    def of(cls, prompt: Prompt, target: list[int], decisive: int, most: int = TARGET_TOKENS) -> "Example":
        return cls(prompt.context, prompt.ages, prompt.knowledge, target[:most], decisive)


def is_held_out(dialogue: Dialogue, percent: int) -> bool:
    """Goes by id alone, so that every recipe holds out the same dialogues."""
    return zlib.crc32(dialogue.id.encode()) % 100 < percent


class ExampleMaker:
    """Makes the examples of one dialogue file."""

    def __init__(
        self,
        dialogues: Sequence[Dialogue],
        ingredient: Ingredient,
        vocabulary: Vocabulary,
        source: Source | None,
        rng: random.Random,
        paper_layout: Lengths | None = None,
    ) -> None:
        self._paper_layout = paper_layout
        self._dialogues = dialogues
        self._ingredient = ingredient
        self._vocabulary = vocabulary
        self._rng = rng
        self._picker = KnowledgePicker(source, rng, rerank=ingredient.rerank)
        self._names = [name for d in dialogues for turn in d.turns for name in noise.names_in(turn.query or turn.user)]

    def make(self, module: ModuleName, most: int | None = None) -> list[Example]:
        labelled = [
            (d, index) for d in self._dialogues for index, turn in enumerate(d.turns) if self._has(module, turn)
        ]
        self._rng.shuffle(labelled)
        count = round(len(labelled) * self._ingredient.passes)
        build = self._query_example if module == "query" else self._response_example
        made = (build(*labelled[n % len(labelled)]) for n in range(min(count, most or count)))
        return [example for example in made if example]

    def _has(self, module: ModuleName, turn: Turn) -> bool:
        if not turn.user or turn.status:  # A turn with a status is a model's own output, kept as history.
            return False
        if module == "query":
            query = self._query_of(turn)
            return bool(query) if self._ingredient.searches_only else query is not None
        if self._paper_layout:
            return bool(turn.response)
        if turn.answerable is False:
            return True
        return bool(turn.response or turn.answers) if turn.knowledge else bool(turn.response) and not turn.query

    def _query_of(self, turn: Turn) -> str | None:
        return _tidy(turn.user if turn.query is None and self._ingredient.message_is_query else turn.query)

    def _chance(self, rate: float) -> bool:
        return self._rng.random() < rate

    def _query_example(self, dialogue: Dialogue, index: int) -> Example:
        turns = dialogue.turns[: index + 1]
        if self._names and self._chance(self._ingredient.swap_name):
            turns = noise.swap_name(turns, noise.invent_name(self._names, self._rng), self._rng)
        if self._chance(self._ingredient.splice):
            turns = self._rng.choice(self._dialogues).turns[: self._rng.randint(1, 3)] + turns
        *history, turn = (turn.model_copy(update={"query": self._query_of(turn)}) for turn in turns)
        query = turn.query or ""
        message = noise.mistype(turn.user, query, self._rng) if self._chance(self._ingredient.typo) else turn.user
        if lengths := self._paper_layout:
            prompt = paper_prompt(self._vocabulary, lengths, message, history, None)
            return Example.of(prompt, [*prompt.spelling.encode(query), END], decisive=0, most=lengths.query)
        prompt = query_prompt(self._vocabulary, message, history)
        return Example.of(prompt, [*prompt.spelling.encode(query), END], decisive=0)

    def _response_example(self, dialogue: Dialogue, index: int) -> Example | None:
        turn, history = dialogue.turns[index], dialogue.turns[:index]
        if lengths := self._paper_layout:
            prompt = paper_prompt(self._vocabulary, lengths, turn.user, history, turn.knowledge)
            target = [*prompt.spelling.encode(turn.response or ""), END]
            return Example.of(prompt, target, decisive=0, most=lengths.response)
        if not turn.knowledge and turn.answerable is not False:
            prompt = response_prompt(self._vocabulary, turn.user, history, "", [])
            return Example.of(prompt, [*prompt.spelling.encode(turn.response or ""), END], decisive=0)

        query = _tidy(turn.query or turn.user) or ""
        declines = turn.answerable is False or (bool(turn.answers) and self._chance(self._ingredient.remove_answer))
        passages = (self._picker.without_answer if declines else self._picker.with_answer)(dialogue, turn, query)
        turn = turn.model_copy(update={"query": query, "knowledge": passages})
        if self._names and self._chance(self._ingredient.swap_name):
            name = noise.invent_name(self._names, self._rng)
            *history, turn = noise.swap_fact([*history[-1:], turn], name, self._rng)
        short = UNANSWERABLE if declines else _short_answer(turn)
        if not passages or (short == NO_SHORT_ANSWER and not turn.response):
            return None
        prompt = response_prompt(self._vocabulary, turn.user, history, turn.query or "", turn.knowledge)
        if declines:
            return Example.of(prompt, [*prompt.spelling.encode(short), END], decisive=1)
        opening = prompt.spelling.encode(f"{short} {DIVIDER}")
        # A file of short answers teaches reading alone: its target stops where the reply would begin.
        reply = [*prompt.spelling.encode(turn.response), END] if turn.response else []
        return Example.of(prompt, opening + reply, decisive=len(opening) - 1)


def _short_answer(turn: Turn) -> str:
    if _YES.match(turn.response or ""):
        return "yes"
    if _NO.match(turn.response or ""):
        return "no"
    read = " ".join(f"{passage.title} {passage.text}" for passage in turn.knowledge)
    return next((answer for answer in turn.answers if contains(read, [answer])), NO_SHORT_ANSWER)


def _tidy(query: str | None) -> str | None:
    """One style for the queries of all files: no closing mark, and a capital only on a name."""
    if not query:
        return query
    first = query.split(maxsplit=1)[0] if query.strip() else ""
    if first.istitle() and re.split("['’]", first)[0].lower() in STOP_WORDS - {"the", "a"}:
        query = query.replace(first, first.lower(), 1)
    return query.rstrip(" ?.")
