"""A report in words and tables, the same for the terminal and the owner's page."""

from dataclasses import dataclass

from drkqg.study.records import CASUAL
from drkqg.study.report import BREAK_SECONDS, Report
from drkqg.study.scales import SCALES
from drkqg.study.statistics import Estimate

UNKNOWN = "–"


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: list[str]
    rows: list[list[str]]


def heading(report: Report) -> str:
    return "Ratings from the chat" if report.study == CASUAL else f"Study: {report.study}"


def counts(report: Report) -> dict[str, str]:
    numbers = {"Ratings": report.ratings, "Raters": len(report.raters)}
    if report.study != CASUAL:
        numbers["Finished conversations"] = report.conversations_finished
        numbers["Finished second passes"] = report.second_passes_finished
    return {name: f"{number:,}" for name, number in numbers.items()}


def tables(report: Report) -> list[Table]:
    return [table for table in (_scores(report), _win_rates(report), _agreement(report), _raters(report)) if table.rows]


def _scores(report: Report) -> Table:
    return Table(
        "Scores",
        "Means over replies, with 95% intervals bootstrapped over conversations.",
        ["System", *(scale.title for scale in SCALES.values()), "Conversations", "Replies"],
        [
            [row.system, *map(_with_interval, row.scores.values()), f"{row.conversations:,}", f"{row.replies:,}"]
            for row in report.systems
        ],
    )


def _win_rates(report: Report) -> Table:
    return Table(
        "Win rates",
        "How often raters preferred the system's reply, not knowing whose it was. A tie is half a win.",
        ["System", "Against", "Win rate", "Wins", "Ties", "Losses"],
        [
            [row.system, row.opponent, _with_interval(row.win_rate), str(row.wins), str(row.ties), str(row.losses)]
            for row in report.comparisons
        ],
    )


def _agreement(report: Report) -> Table:
    return Table(
        "Agreement",
        "Krippendorff's α (interval): 1 is full agreement and 0 is chance. It needs second ratings that vary.",
        [*(scale.title for scale in SCALES.values()), "Replies rated twice or more"],
        [[*(UNKNOWN if a is None else f"{a:.3f}" for a in report.alpha.values()), f"{report.replies_rated_twice:,}"]],
    )


def _raters(report: Report) -> Table:
    return Table(
        "Raters",
        f"Time runs to the last rating. A pause counts for at most {BREAK_SECONDS // 60} minutes.",
        ["Rater", "Ratings", "Minutes", "Seconds a rating", "Checks passed", "Completion code"],
        [
            [
                row.rater,
                f"{row.ratings:,}",
                f"{row.minutes:.1f}",
                f"{60 * row.minutes / row.ratings:.0f}",
                f"{row.checks_passed} of {row.checks}" if row.checks else UNKNOWN,
                row.completion_code or UNKNOWN,
            ]
            for row in report.raters
        ],
    )


def _with_interval(value: Estimate) -> str:
    return f"{value.mean:.3f}" if value.low is None else f"{value.mean:.3f} [{value.low:.2f}, {value.high:.2f}]"
