"""The figures that one answered turn adds to, and their means. A turn counts only where it has the labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from drkqg.dialogue import Turn
from drkqg.grounding import Grounds
from drkqg.text import contains, words

SHORTEST_SENTENCE = 5  # In words.


class Figure(NamedTuple):
    mean: float
    turns: int


def word_f1(written: str, reference: str) -> float:
    ours, theirs = Counter(words(written)), Counter(words(reference))
    shared = (ours & theirs).total()
    return 2 * shared / (ours.total() + theirs.total()) if shared else 0.0


def judge(made: Turn, label: Turn, history: Sequence[Turn]) -> dict[str, float]:
    figures: dict[str, float] = {}
    if label.query:
        figures |= {"Q_F1": word_f1(made.query or "", label.query), "searches_when_needed": bool(made.query)}
    elif label.query is not None:
        figures["no_search_on_small_talk"] = not made.query
    if made.response is None:
        return figures

    answered = made.status == "answered"
    if label.response:
        figures["D_F1"] = word_f1(made.response, label.response)
    if label.answers:
        read = " ".join(f"{passage.title} {passage.text}" for passage in made.knowledge)
        figures["answer_retrieved"] = contains(read, label.answers)
        figures["answer_right"] = right = answered and contains(made.response, label.answers)
        figures["answer_wrong"] = (answered or made.status == "chat") and not right
    elif label.answerable is False:
        figures["declines_unanswerable"] = made.status == "not_found"
    elif label.knowledge:
        figures["answers_open_questions"] = answered
    if answered or made.status == "chat":
        figures["invented_name_or_number"] = Grounds.of(made, history).invents(made.response)
    if answered:
        figures["fragment"] = len(made.response.split()) < SHORTEST_SENTENCE
    return figures


def summarise(judged: Iterable[dict[str, float]]) -> dict[str, Figure]:
    columns = defaultdict(list)
    for figures in judged:
        for name, value in figures.items():
            columns[name].append(value)
    return {name: Figure(fmean(column), len(column)) for name, column in sorted(columns.items())}
