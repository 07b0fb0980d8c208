import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from drkqg.dialogue import Citation, Passage
from drkqg.errors import DrkqgError
from drkqg.study.protocol import System
from drkqg.study.ratings import Verdict
from drkqg.study.records import STAMPS_PER_SECOND, stamp_now
from drkqg.study.report import build_reports
from drkqg.study.steps import blinded
from tests.study.helpers import advance, rows, scores, study, turn, work

CHECK = {"message": "2 + 2?", "title": "Sums", "passage": "It is 4.", "reply": "5", "expect": {"factually_correct": 0}}


def test_a_rater_chats_and_rates_and_another_scores_the_same_replies(store):
    running = study(store, topics=["Moon"])
    first, second = work(running, "ann"), work(running, "bo")
    assert [step.kind for step in first] == ["consent", "write", "rate", "write", "rate", "done"]
    assert [step.kind for step in second] == ["consent", "rate", "rate", "done"]
    assert [[turn.response for turn in step.sides[0]] for step in second[1:3]] == [["one 0"], ["one 0", "one 1"]]
    assert running.step("cy").kind == "full"
    assert running.step("ann").completion_code == first[-1].completion_code != second[-1].completion_code


def test_nothing_is_stored_before_consent(store):
    running = study(store)
    assert running.step("ann").kind == "consent"
    with pytest.raises(DrkqgError):
        running.send("ann", 0, 0, "hello")
    assert list(store.backup.folder.rglob("*.json")) == []


def test_a_fixed_completion_code_is_given_only_for_work(store):
    running = study(store, topics=["Moon"], raters_per_reply=1, completion_code="C0DE")
    running.consent("late")
    assert work(running, "ann")[-1].completion_code == "C0DE"
    assert (running.step("late").kind, running.step("late").completion_code) == ("full", "")


def test_a_step_that_arrives_twice_counts_once_and_none_can_be_skipped(store):
    running = study(store, checks=[CHECK])
    running.consent("ann")
    running.step("ann")
    with pytest.raises(DrkqgError, match="out of date"):
        running.rate("ann", 0, 0, [Verdict(scores())])
    running.send("ann", 0, 0, "first")
    running.send("ann", 0, 0, "again")
    with pytest.raises(DrkqgError, match="out of date"):
        running.send("ann", 0, 1, "before rating")
    with pytest.raises(DrkqgError, match="out of date"):
        running.answer_check("ann", 0, Verdict(scores(0)))
    for score in (1, 0):
        running.rate("ann", 0, 0, [Verdict(scores(score))])
    assert [(row["user"], row["engaging"]) for row in rows(store)] == [("first", 0)]


def test_raters_on_two_processes_fill_every_place_exactly_once(storage):
    settings = {"topics": ["a", "b", "c"], "turns": 1, "raters_per_reply": 3, "conversations_per_rater": 1}
    processes = [study(storage.open(), ("one", "two"), **settings) for _ in range(2)]
    with ThreadPoolExecutor(20) as pool:
        for _ in range(2):  # Those who found no finished conversation come back.
            list(pool.map(lambda n: work(processes[n % 2], f"rater {n}"), range(20)))
    rated = rows(processes[0].store)
    assert Counter((row["topic"], row["system"]) for row in rated) == {(t, s): 3 for t in "abc" for s in ("one", "two")}
    assert len({row["conversation"] for row in rated}) == 6
    assert len({row["rater"] for row in rated}) == 18


def test_a_study_that_is_stopped_early_is_still_balanced(store):
    running = study(store, ("one", "two"), topics=list("abcdef"), turns=1, conversations_per_rater=2)
    for rater in ("ann", "bo", "cy"):
        work(running, rater)
    assert Counter((row["rater"], row["system"]) for row in rows(store)) == {
        (rater, system): 1 for rater in ("ann", "bo", "cy") for system in ("one", "two")
    }


def test_an_abandoned_place_is_offered_again_and_its_rater_can_still_finish(store, monkeypatch):
    running = study(store, topics=["Moon"], raters_per_reply=1)
    for _ in range(3):
        advance(running, "ann")
    assert running.step("bo").kind == "full"
    tomorrow = stamp_now() + 86_400 * STAMPS_PER_SECOND
    monkeypatch.setattr("drkqg.study.assignment.stamp_now", lambda: tomorrow)
    assert work(running, "bo")[-1].kind == "done"
    assert [step.kind for step in work(running, "ann")] == ["write", "rate", "done"]


def test_checks_are_marked_once_and_are_not_ratings(store):
    running = study(store, checks=[CHECK], conversations_per_rater=1)
    work(running, "careful", lambda reply: 0 if reply == "5" else 1)
    work(running, "careless", lambda reply: 0.5)
    running.answer_check("careless", 0, Verdict(scores(0)))
    (everyone,), (attentive,) = build_reports(store), build_reports(store, attentive_only=True)
    assert [(r.rater, r.checks_passed, r.checks) for r in everyone.raters] == [("careful", 1, 1), ("careless", 0, 1)]
    assert (everyone.ratings, everyone.systems[0].scores["engaging"].mean) == (4, 0.75)
    assert (attentive.ratings, attentive.systems[0].scores["engaging"].mean) == (2, 1)


def test_sides_are_shuffled_and_votes_reach_the_right_system(store):
    random.seed(0)
    running = study(store, ("good", "poor"), compare=True, topics=list("abcdef"), turns=1, conversations_per_rater=6)
    for rater in ("ann", "bo"):
        work(running, rater, lambda reply: float(reply.startswith("good")))
    rated = rows(store)
    assert {(row["system"], row["opponent"], row["won"], row["engaging"]) for row in rated} == {
        ("good", "poor", 1, 1),
        ("poor", "good", 0, 0),
    }
    for rater in ("ann", "bo"):
        assert {row["side"] for row in rated if row["system"] == "good" and row["rater"] == rater} == {"A", "B"}
    (comparison,) = build_reports(store)[0].comparisons
    assert (comparison.system, comparison.wins, comparison.losses, comparison.win_rate.mean) == ("good", 12, 0, 1)


def test_a_comparison_looks_the_same_whichever_system_gave_which_words():
    passages = [Passage(title=title, text="Text.", source="the wiki") for title in ("Zebra", "Ant")]
    searching = turn(knowledge=passages, citations=[Citation(start=0, end=2, passage=1)], seconds={"query": 3})
    alone = turn(query="", knowledge=[], status="chat", notice="no retrieval")

    def shown(left, right):
        return blinded(
            [[left.model_copy(update={"response": "Left."})], [right.model_copy(update={"response": "Right."})]]
        )

    assert shown(searching, alone) == shown(alone, searching)
    assert [(p.title, p.source) for p in shown(searching, alone)[2].knowledge] == [("Ant", ""), ("Zebra", "")]


def test_an_outage_is_not_rated_and_does_not_name_its_source(store):
    running = study(store)
    working = running.systems["one"]
    failed = turn(status="source_error", failures={"the wiki": "timed out"})
    running.systems["one"] = replace(working, reply=lambda message, history: failed)
    advance(running, "ann")
    with pytest.raises(DrkqgError, match="search is not working") as error:
        advance(running, "ann")
    assert "wiki" not in str(error.value)
    assert running.step("ann").kind == "write"


def test_each_system_in_a_comparison_reads_its_own_history(store):
    running = study(store, ("one", "two"), compare=True, topics=["Moon"])
    for name in ("one", "two"):
        running.systems[name] = System(
            "v", "s", lambda message, history, name=name: turn(response=name + "".join(t.response for t in history))
        )
    assert {side[-1].response for side in work(running, "ann")[-2].sides} == {"oneone", "twotwo"}
