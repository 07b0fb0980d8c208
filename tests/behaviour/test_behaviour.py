"""Whole conversations with the bundled model over the sample, with its own replies as history.

A case passes if its last reply has an allowed `status`, one of the phrases in `any` and none of those in `none`.
"""

import json
from collections import Counter
from pathlib import Path

import pytest

from drkqg import Pipeline

CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_text(encoding="utf-8").splitlines()]
PASSING_SHARE = 0.9


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory, fast_cache):
    folder = tmp_path_factory.mktemp("data")
    (folder / "fast").symlink_to(fast_cache)
    return Pipeline("sample", data_dir=folder)


def converse(pipeline, messages):
    turns = []
    for message in messages:
        turns.append(pipeline.reply(message, turns))
    return turns


def passes(case, turn):
    def has(phrases):
        return any(phrase.lower() in turn.response.lower() for phrase in phrases)

    return turn.status in case["status"] and (not case["any"] or has(case["any"])) and not has(case["none"])


def test_each_kind_of_conversation_works(pipeline):
    passed = Counter()
    for case in CASES:
        turn = converse(pipeline, case["messages"])[-1]
        passed[case["kind"]] += passes(case, turn)
        if not passes(case, turn):
            print(f"{case['kind']}: {case['messages']} -> [{turn.query}] {turn.response}")
    print(f"{passed.total()} of {len(CASES)} pass: {dict(passed)}")
    assert min(passed.values()) > 0
    assert passed.total() >= PASSING_SHARE * len(CASES)


def test_asking_for_more_never_repeats(pipeline):
    turns = converse(pipeline, ["tell me about the Moon", "tell me more", "go on", "what else?"])
    assert [turn.status for turn in turns] == ["answered"] * 4
    said = [turn.response[citation.start : citation.end] for turn in turns for citation in turn.citations[:1]]
    assert len(set(said)) == 4
