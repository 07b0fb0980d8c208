"""A page of the turns that went worst, for reading what the figures only count."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from drkqg.errors import DrkqgError
from drkqg.evaluation.figures import Answer

MOST_TURNS = 50

# How much each figure's distance from its best value counts. A false statement is worse than none.
_FAULTS = {
    "answer_wrong": (0, 4),
    "invented_name_or_number": (0, 4),
    "declines_unanswerable": (1, 4),
    "answer_declined": (0, 2),
    "search_decision_right": (1, 2),
    "Q_F1": (1, 1),
    "D_F1": (1, 1),
}


def write_worst(answers: Sequence[Answer], path: Path) -> None:
    templates = Environment(loader=PackageLoader("drkqg.evaluation", "."), autoescape=True, undefined=StrictUndefined)
    worst = sorted(filter(_badness, answers), key=_badness, reverse=True)[:MOST_TURNS]
    try:
        path.write_text(templates.get_template("worst.html").render(worst=worst, total=len(answers)), encoding="utf-8")
    except OSError as error:
        raise DrkqgError(f"Cannot write {path}: {error.strerror}.") from error


def _badness(answer: Answer) -> float:
    return sum(weight * abs(best - answer.figures.get(name, best)) for name, (best, weight) in _FAULTS.items())
