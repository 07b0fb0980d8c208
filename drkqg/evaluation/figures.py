"""The figures that one answered turn adds to, and their means. A turn counts only where it has the labels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from drkqg.dialogue import Case, Turn
from drkqg.evaluation.intervals import Figure, estimate
from drkqg.evaluation.overlap import Pair, overlap_figures, word_f1
from drkqg.grounding import Grounds
from drkqg.text import contains, segmented

SHORTEST_SENTENCE = 5  # In words.


class Answer(NamedTuple):
    case: Case
    made: Turn
    figures: dict[str, float]


def is_labelled(turn: Turn) -> bool:
    return (
        turn.query is not None or turn.answerable is not None or bool(turn.response or turn.answers or turn.knowledge)
    )


def judge(made: Turn, label: Turn, history: Sequence[Turn]) -> dict[str, float]:
    figures: dict[str, float] = {}
    if label.query is not None:
        figures["search_decision_right"] = bool(made.query) == bool(label.query)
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
        figures["answer_declined"] = not (right or figures["answer_wrong"])
    elif label.answerable is False:
        figures["declines_unanswerable"] = made.status == "not_found"
    elif label.knowledge:
        figures["answers_open_questions"] = answered
    if answered or made.status == "chat":
        figures["invented_name_or_number"] = Grounds.of(made, history).invents(made.response)
    if answered:
        figures["fragment"] = len(segmented(made.response).split()) < SHORTEST_SENTENCE
    return figures


def summarise(answers: Sequence[Answer]) -> dict[str, Figure]:
    """The paper's figures, then the means of the rest."""
    queries, replies = [], []
    columns = defaultdict(list)
    for (dialogue, label, _), made, figures in answers:
        if "Q_F1" in figures:
            queries.append(Pair(id(dialogue), made.query or "", label.query or ""))
        if "D_F1" in figures:
            replies.append(Pair(id(dialogue), made.response or "", label.response or ""))
        for name, value in figures.items():
            columns[name].append(((value, 1), id(dialogue)))
    summary = overlap_figures("Q", queries) | overlap_figures("D", replies)
    for name in sorted(columns.keys() - summary.keys()):
        counts, dialogues = zip(*columns[name], strict=True)
        summary[name] = estimate(counts, dialogues)
    return summary
