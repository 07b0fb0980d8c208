"""A rater's way through a study. Where they are is worked out from the store at every call, and kept nowhere else."""

import logging
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from drkqg.dialogue import Turn
from drkqg.errors import DrkqgError
from drkqg.study.assignment import next_task
from drkqg.study.config import Check, StudyConfig
from drkqg.study.ratings import Verdict, check_rater, with_history
from drkqg.study.records import Rater, Rating, Reply, Task, id_from, stamp_now
from drkqg.study.steps import SIDES, Step, blinded
from drkqg.study.store import NEEDS_DURABLE_PLACE, Store, Transaction

log = logging.getLogger(__name__)

TIE = "tie"
OUT_OF_DATE = "This page is out of date; reload it to carry on."


@dataclass(frozen=True)
class System:
    """A chatbot under study."""

    model_version: str
    source: str
    reply: Callable[[str, Sequence[Turn]], Turn]


@dataclass(frozen=True)
class Progress:
    task: Task
    exchanges: list[list[Reply]]  # For each turn so far, the reply on each side.
    rated: int

    def history(self, side: int, length: int) -> list[Turn]:
        return [replies[side].turn for replies in self.exchanges[:length]]


class Study:
    def __init__(self, config: StudyConfig, store: Store, systems: Mapping[str, System]) -> None:
        if not store.durable:
            raise DrkqgError(NEEDS_DURABLE_PLACE)
        self.config = config
        self.store = store
        self.systems = systems

    def consent(self, name: str) -> None:
        rater = Rater(id=self._rater_id(name), study=self.config.name, name=name, consented=stamp_now())
        with self.store.writing() as transaction:
            if transaction.get(Rater, rater.id) is None:
                transaction.save(rater)

    def step(self, name: str) -> Step:
        """What the rater should do now. A rater with nothing in hand is assigned a conversation."""
        with self.store.writing() as transaction:
            rater = transaction.get(Rater, self._rater_id(name))
            if rater is None:
                return Step("consent" if self._next_task(transaction, name) else "full")
            own = select(Task).filter_by(study=rater.study, rater=name).order_by(Task.number.desc())
            latest = transaction.scalars(own).first()
            if latest and not latest.finished:
                progress = _progress(transaction, latest)
                if progress.rated < latest.turns or self._check(latest):
                    return self._step_in(progress, rater)
                transaction.save(replace(latest, finished=True))
            if task := self._next_task(transaction, name):
                transaction.save(task)
                return self._step_in(_progress(transaction, task), rater)
            return self._farewell(transaction, rater) if latest else Step("full")

    def send(self, name: str, conversation: int, position: int, message: str) -> None:
        """Get each system's reply to a message. Sending the same turn twice keeps the first."""
        with self.store.reading() as session:
            progress = self._progress_of(session, name, conversation)
        if position < len(progress.exchanges):
            return
        if position != progress.rated or position >= progress.task.turns or progress.task.second_pass:
            raise DrkqgError(OUT_OF_DATE)
        replies = [self._reply(progress, side, message) for side in range(len(progress.task.systems))]
        with self.store.writing() as transaction:
            if len(_progress(transaction, progress.task).exchanges) == position:
                for reply in replies:
                    transaction.save(reply)

    def rate(self, name: str, conversation: int, position: int, verdicts: Sequence[Verdict], better: str = "") -> None:
        """Save a verdict for each side of a turn. In a comparison, `better` is a side or TIE."""
        with self.store.writing() as transaction:
            progress = self._progress_of(transaction, name, conversation)
            if not 0 <= position < len(progress.exchanges) or len(verdicts) != len(progress.task.systems):
                raise DrkqgError(OUT_OF_DATE)
            replies = progress.exchanges[position]
            if len(replies) == 1:
                transaction.save(verdicts[0].rating(replies[0].id, name))
                return
            if better not in (*SIDES, TIE):
                raise DrkqgError("Say which reply is better, or that it is a tie.")
            for side, verdict, reply, other in zip(SIDES, verdicts, replies, reversed(replies), strict=True):
                won = 0.5 if better == TIE else float(better == side)
                transaction.save(verdict.rating(reply.id, name, side=side, opponent=other.system, won=won))

    def answer_check(self, name: str, conversation: int, verdict: Verdict) -> None:
        """Mark the attention check that ends a conversation. Only the first answer counts."""
        with self.store.writing() as transaction:
            progress = self._progress_of(transaction, name, conversation)
            check = self._check(progress.task)
            if check is None or progress.rated < progress.task.turns:
                raise DrkqgError(OUT_OF_DATE)
            if not progress.task.finished:
                passed = all(verdict.scores[scale] == score for scale, score in check.expect.items())
                transaction.save(replace(progress.task, finished=True, check_passed=passed))

    def _step_in(self, progress: Progress, rater: Rater) -> Step:
        task = progress.task
        step = Step(
            "rate" if progress.rated < len(progress.exchanges) else "write",
            conversation=task.number,
            position=progress.rated,
            turns=task.turns,
            topic=task.topic,
            second_pass=task.second_pass,
            completion_code=rater.completion_code,
        )
        histories = [progress.history(side, progress.rated + 1) for side in range(len(task.systems))]
        if progress.rated == task.turns and (check := self._check(task)):
            step, histories = replace(step, kind="check"), [[check.turn]]
        sides, queries, evidence = blinded(histories)
        return replace(step, sides=sides, queries=queries, evidence=evidence)

    def _farewell(self, transaction: Transaction, rater: Rater) -> Step:
        code = rater.completion_code
        if not code:
            code = self.config.completion_code or secrets.token_hex(5).upper()
            transaction.save(replace(rater, completion_code=code))
        return Step("done", completion_code=code)

    def _reply(self, progress: Progress, side: int, message: str) -> Reply:
        task, position = progress.task, progress.rated
        name, history = task.systems[side], progress.history(side, position)
        if name not in self.systems:
            raise DrkqgError("This conversation's chatbot is no longer part of the study; please tell the researcher.")
        system = self.systems[name]
        turn = system.reply(message, history)
        if turn.status == "source_error":
            # An outage is not the system's reply, and its cause would name the source.
            log.warning("The system %s could not search: %s", name, turn.failures)
            raise DrkqgError("The search is not working just now; please send your message again in a moment.")
        return Reply(
            id=id_from(task.conversation, name, position),
            study=task.study,
            conversation=task.conversation,
            topic=task.topic,
            position=position,
            system=name,
            model_version=system.model_version,
            source=system.source,
            turns=with_history([*history, turn]),
        )

    def _check(self, task: Task) -> Check | None:
        """Each rater meets the checks in turn, from a starting point of their own, and none twice."""
        checks = self.config.checks
        if task.number >= len(checks):
            return None
        return checks[(int(self._rater_id(task.rater), 16) + task.number) % len(checks)]

    def _next_task(self, session: Session, name: str) -> Task | None:
        return next_task(self.config, session.scalars(select(Task).filter_by(study=self.config.name)).all(), name)

    def _progress_of(self, session: Session, name: str, conversation: int) -> Progress:
        task = session.get(Task, id_from(self.config.name, name, conversation))
        if task is None:
            raise DrkqgError(OUT_OF_DATE)
        return _progress(session, task)

    def _rater_id(self, name: str) -> str:
        check_rater(name)
        return id_from(self.config.name, name)


def _progress(session: Session, task: Task) -> Progress:
    """A turn counts only when every side has it, so a save that was killed half-way is simply done again."""
    stored = session.scalars(select(Reply).filter_by(conversation=task.conversation))
    replies = {(reply.position, reply.system): reply for reply in stored}
    reply_ids = [reply.id for reply in replies.values()]
    rated_ids = set(
        session.scalars(select(Rating.reply).where(Rating.reply.in_(reply_ids), Rating.rater == task.rater))
    )
    exchanges = [
        [replies[position, system] for system in task.systems]
        for position in range(task.turns)
        if all((position, system) in replies for system in task.systems)
    ]
    unrated = (index for index, sides in enumerate(exchanges) if not all(reply.id in rated_ids for reply in sides))
    return Progress(task, exchanges, next(unrated, len(exchanges)))
