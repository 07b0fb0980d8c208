"""Which conversation a rater gets next. It only chooses; the caller holds the write lock and saves the choice."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, product

from drkqg.study.config import StudyConfig
from drkqg.study.records import STAMPS_PER_SECOND, Task, id_from, random_id, stamp_now


def next_task(config: StudyConfig, tasks: Sequence[Task], rater: str) -> Task | None:
    """A new conversation while the study needs one, then a finished one of someone else's, then nothing."""
    own = [task for task in tasks if task.rater == rater]
    if len(own) >= config.conversations_per_rater:
        return None
    # An unfinished task holds its place for a while, so that one rater who walks away cannot stall the study.
    held_since = stamp_now() - config.hold_hours * 3600 * STAMPS_PER_SECOND
    counted = [task for task in tasks if task.finished or task.stamp > held_since]

    if session := _neediest_session(config, counted, own):
        (topic, systems), conversation, turns = session, random_id(), config.turns
    elif held := _least_rated(config, counted, own):
        topic, systems, conversation, turns = held.topic, tuple(held.systems), held.conversation, held.turns
    else:
        return None
    return Task(
        id=id_from(config.name, rater, len(own)),
        study=config.name,
        rater=rater,
        number=len(own),
        conversation=conversation,
        topic=topic,
        systems=random.sample(systems, len(systems)),
        turns=turns,
        second_pass=session is None,
    )


def _neediest_session(config: StudyConfig, counted: list[Task], own: list[Task]) -> tuple[str, tuple[str, ...]] | None:
    """A topic and a line-up: one system, or in a comparison two. Line-ups fill evenly, and so do each one's topics."""
    line_ups = combinations(sorted(system.name for system in config.systems), 2 if config.compare else 1)
    sessions = Counter((task.topic, _line_up(task)) for task in counted if not task.second_pass)
    uses = Counter(line_up for _, line_up in sessions.elements())
    own_uses, own_topics = Counter(map(_line_up, own)), Counter(task.topic for task in own)
    return min(
        (cell for cell in product(config.topics, line_ups) if sessions[cell] < config.sessions_per_topic),
        key=lambda cell: (sessions[cell], uses[cell[1]], own_topics[cell[0]], own_uses[cell[1]], random.random()),
        default=None,
    )


def _least_rated(config: StudyConfig, counted: list[Task], own: list[Task]) -> Task | None:
    raters = Counter(task.conversation for task in counted)
    seen = {task.conversation for task in own}
    finished = (task for task in counted if task.finished and not task.second_pass and task.conversation not in seen)
    return min(
        (task for task in finished if raters[task.conversation] < config.raters_per_reply),
        key=lambda task: (raters[task.conversation], random.random()),
        default=None,
    )


def _line_up(task: Task) -> tuple[str, ...]:
    return tuple(sorted(task.systems))
