"""A study's results, as plain data. Presenting them is left to the terminal and the page."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from drkqg.dialogue import Turn
from drkqg.study.records import CASUAL, STAMPS_PER_SECOND, Rater, Rating, Reply, Task
from drkqg.study.scales import SCALES
from drkqg.study.statistics import Estimate, estimate, krippendorff_alpha
from drkqg.study.store import Store

WORST_REPLIES = 10
BREAK_SECONDS = 600  # A longer pause counts as this long: a rater who comes back next day has not worked all night.


@dataclass(frozen=True)
class SystemScores:
    system: str
    conversations: int
    replies: int
    scores: dict[str, Estimate]


@dataclass(frozen=True)
class Comparison:
    system: str
    opponent: str
    wins: int
    ties: int
    losses: int
    win_rate: Estimate  # A tie is half a win.


@dataclass(frozen=True)
class RaterSummary:
    rater: str
    ratings: int
    minutes: float
    checks_passed: int
    checks: int
    completion_code: str


@dataclass(frozen=True)
class WorstReply:
    system: str
    mean: float
    turn: Turn
    comments: list[str]


@dataclass(frozen=True)
class Report:
    study: str
    ratings: int
    replies_rated_twice: int
    conversations_finished: int
    second_passes_finished: int
    systems: list[SystemScores]
    alpha: dict[str, float | None]
    comparisons: list[Comparison]
    raters: list[RaterSummary]
    worst: list[WorstReply]


def build_reports(store: Store, *, attentive_only: bool = False) -> list[Report]:
    """One report for each study that has ratings, then one for the casual chat.

    With `attentive_only`, raters who failed a check are still listed, but their scores are left out.
    """
    columns = (Rating.reply, Rating.rater, Rating.stamp, Rating.opponent, Rating.won)
    scores = (getattr(Rating, scale) for scale in SCALES)
    query = select(Reply.study, Reply.conversation, Reply.system, *columns, *scores).join(
        Reply, Reply.id == Rating.reply
    )
    with store.reading() as session:
        studies = _frame(session, query).groupby("study")
        reports = [_report(session, str(study), ratings, attentive_only) for study, ratings in studies]
    return sorted(reports, key=lambda report: report.study == CASUAL)


def _report(session: Session, study: str, ratings: pd.DataFrame, attentive_only: bool) -> Report:
    raters = _raters(session, study, ratings)
    left_out = {rater.rater for rater in raters if attentive_only and rater.checks_passed < rater.checks}
    ratings = ratings[~ratings["rater"].isin(left_out)]
    reply_numbers = pd.factorize(ratings["reply"])[0]
    # Each reply counts once, however many raters it had.
    replies = ratings.groupby(["system", "conversation", "reply"], as_index=False)[list(SCALES)].mean()
    compared = ratings.dropna(subset="opponent").query("system < opponent")
    finished = Counter(session.scalars(select(Task.second_pass).filter_by(study=study, finished=True)))
    return Report(
        study=study,
        ratings=len(ratings),
        replies_rated_twice=int((np.bincount(reply_numbers) > 1).sum()),
        conversations_finished=finished[False],
        second_passes_finished=finished[True],
        systems=[_system_scores(str(system), rows) for system, rows in replies.groupby("system")],
        alpha={scale: krippendorff_alpha(ratings[scale], reply_numbers) for scale in SCALES},
        comparisons=[_comparison(rows) for _, rows in compared.groupby(["system", "opponent"])],
        raters=raters,
        worst=_worst(session, replies, left_out),
    )


def _system_scores(system: str, replies: pd.DataFrame) -> SystemScores:
    numbers, conversations = pd.factorize(replies["conversation"])
    scores = {scale: estimate(replies[scale], numbers) for scale in SCALES}
    return SystemScores(system, len(conversations), len(replies), scores)


def _comparison(votes: pd.DataFrame) -> Comparison:
    won = votes["won"].astype(float)
    wins, ties, losses = (int((won == outcome).sum()) for outcome in (1, 0.5, 0))
    win_rate = estimate(won, pd.factorize(votes["conversation"], sort=True)[0])
    return Comparison(votes["system"].iloc[0], votes["opponent"].iloc[0], wins, ties, losses, win_rate)


def _raters(session: Session, study: str, ratings: pd.DataFrame) -> list[RaterSummary]:
    enrolled = _frame(session, select(Rater.name, Rater.consented, Rater.completion_code).filter_by(study=study))
    starts = enrolled[["name", "consented"]].set_axis(["rater", "stamp"], axis="columns")
    moments = pd.concat([starts, ratings[["rater", "stamp"]]]).astype({"stamp": "int64"}).sort_values("stamp")
    pauses = (moments.groupby("rater")["stamp"].diff() / STAMPS_PER_SECOND).clip(upper=BREAK_SECONDS)
    minutes = (pauses.groupby(moments["rater"].to_numpy()).sum() / 60).to_dict()

    answered = select(Task.rater, Task.check_passed).where(Task.study == study, Task.check_passed.is_not(None))
    checks = _frame(session, answered).groupby("rater")["check_passed"]
    passed, taken = checks.sum().to_dict(), checks.size().to_dict()
    codes = dict(zip(enrolled["name"], enrolled["completion_code"], strict=True))
    return [
        RaterSummary(name, count, minutes[name], int(passed.get(name, 0)), taken.get(name, 0), codes.get(name, ""))
        for name, count in ratings.groupby("rater").size().to_dict().items()
    ]


def _worst(session: Session, replies: pd.DataFrame, left_out: set[str]) -> list[WorstReply]:
    means = replies.set_index("reply")[list(SCALES)].mean(axis="columns")
    worst = []
    for reply_id, mean in means[means < 1].nsmallest(WORST_REPLIES).items():
        reply = session.get_one(Reply, reply_id)
        ratings = session.scalars(select(Rating).filter_by(reply=reply_id).order_by(Rating.stamp))
        comments = [rating.comment for rating in ratings if rating.comment and rating.rater not in left_out]
        worst.append(WorstReply(reply.system, mean, reply.turn, comments))
    return worst


def _frame(session: Session, query: Select) -> pd.DataFrame:
    return pd.read_sql(query, session.connection())
