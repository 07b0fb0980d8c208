"""The paper's Tables 1 and 2 for any set of variants, as Markdown, with the differences between them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Literal

from drkqg.dialogue import Case
from drkqg.evaluation.intervals import Figure, estimate
from drkqg.evaluation.overlap import Pair, overlap_figures
from drkqg.model.config import ModuleName

DECISION = "search_decision_right"


def module_tables(
    module: ModuleName, cases: Sequence[Case], texts: Mapping[str, Sequence[str]], parameters: Mapping[str, int]
) -> str:
    """`texts` has, for each variant, what it wrote for each case."""
    prefix: Literal["Q", "D"] = "Q" if module == "query" else "D"
    rows = {}
    for variant, written in texts.items():
        pairs = [Pair(id(c.dialogue), text, getattr(c.turn, module)) for c, text in zip(cases, written, strict=True)]
        rows[variant] = overlap_figures(prefix, [pair for pair in pairs if pair.reference])
        if module == "query":
            decisions = [(bool(pair.written) == bool(pair.reference), 1) for pair in pairs]
            rows[variant][DECISION] = estimate(decisions, [pair.dialogue for pair in pairs])

    names = list(next(iter(rows.values())))
    by_word, by_character = ([name for name in names if name.endswith("_char") == level] for level in (False, True))
    compared = [f"{prefix}_{name}{level}" for level in ("", "_char") for name in ("F1", "BLEU-2")]
    sizes = {variant: f"{count / 1e6:.1f}M" if count else "" for variant, count in parameters.items()}
    differences = (
        [
            f"{later} minus {earlier}",
            *(_cell(rows[later][name].minus(rows[earlier][name]), "+.3f") for name in compared),
        ]
        for earlier, later in combinations(rows, 2)
    )
    tables = [
        _markdown(
            ["By word", *by_word, "Parameters"],
            ([variant, *(_cell(row[name]) for name in by_word), sizes[variant]] for variant, row in rows.items()),
        ),
        _markdown(
            ["By character", *by_character],
            ([variant, *(_cell(row[name]) for name in by_character)] for variant, row in rows.items()),
        ),
        _markdown(["Difference", *compared], differences),
    ]
    return "\n\n".join(tables)


def _cell(figure: Figure, form: str = ".3f") -> str:
    low, high = figure.interval
    return f"{figure.value:{form}} [{low:{form}}, {high:{form}}]"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
