"""The retrieval benchmarks, at the smallest scale."""

import json
import re
import sys

import pytest

from benchmarks import indexing, wiki_recall
from benchmarks.local_wiki import missing_packages

TURNS = [
    {"user": "where was she born", "query": "which town was the glassblower's child born in"},
    {"user": "how tall is it", "query": "how tall is Skerry Point"},
    {"user": "who paid for it", "query": "who paid for Skerry Point"},
]
ANSWERS = ["Teplá", "47 metres", "the harbour board"]


@pytest.fixture
def run(corpus, tmp_path, monkeypatch, capsys):
    turns = [turn | {"answers": [answer]} for turn, answer in zip(TURNS, ANSWERS, strict=True)]
    (dialogues := tmp_path / "dialogues.jsonl").write_text(json.dumps({"id": "d", "turns": turns}))

    def run(benchmark, *flags):
        monkeypatch.setattr(sys, "argv", ["", *map(str, [corpus, dialogues, *flags])])
        benchmark.main()
        return capsys.readouterr().out

    return run


@pytest.mark.skipif(bool(missing_packages()), reason=missing_packages())
def test_recall_is_compared_and_then_rerun_with_other_queries(run, tmp_path):
    shown = run(wiki_recall, "--work", tmp_path / "work")
    assert shown.count("0.667 of 3 turns; 0 searches failed") == 2

    (predictions := tmp_path / "predictions.jsonl").write_text('{"id": "d", "turn": 1, "query": "tower steps"}')
    shown = run(wiki_recall, "--work", tmp_path / "work", "--predictions", predictions)
    assert shown.count("0.333 of 3 turns; 0 searches failed") == 2


def test_indexing_is_timed_at_two_sizes(run):
    shown = run(indexing, "--copies", 3)
    small, large = map(int, re.findall(r"(\d+) passages", shown))
    assert large == 3 * small > 0
    assert "search, 3 queries: median" in shown
