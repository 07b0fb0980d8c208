"""The report and the exports, through the commands that give them."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from drkqg.cli import app
from drkqg.dialogue import Passage, Turn
from drkqg.dialogue_file import read_dialogues
from drkqg.errors import DrkqgError
from drkqg.study import transcript
from drkqg.study.records import STAMPS_PER_SECOND, stamp_now
from drkqg.study.report import build_reports
from tests.study.helpers import MARKUP, advance, rate, study, turn, work


@pytest.fixture
def run(tmp_path):
    def command(*arguments):
        words = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout_bytes.decode()

    return command


def test_each_reply_counts_once_and_the_worst_come_first(storage):
    store = storage.open()
    for rater in ("ann", "bo", "cy"):
        rate(store, "good", rater, 1)
    rate(store, "poor", "ann", 0, [turn("poor")], "other", comment="wrong river")
    rate(store, "fair", "ann", 0.5, [turn("fair")], "other")
    (report,) = build_reports(store)
    (system,) = report.systems
    assert (report.ratings, report.replies_rated_twice, system.conversations, system.replies) == (5, 1, 2, 3)
    assert (system.scores["engaging"].mean, system.scores["engaging"].low) == (0.5, 0.25)
    assert [(each.turn, each.comments) for each in report.worst] == [
        (turn("poor"), ["wrong river"]),
        (turn("fair"), []),
    ]


def test_studies_and_the_chat_are_reported_apart(store, run):
    rate(store, score=0)
    running = study(store, name="pilot", topics=["Moon"])
    for rater in ("ann", "bo"):
        work(running, rater, lambda reply: float(reply.endswith("0")))
    pilot, chat = json.loads(run("report", "--json"))
    assert (pilot["study"], pilot["conversations_finished"], pilot["second_passes_finished"]) == ("pilot", 1, 1)
    assert (pilot["systems"][0]["scores"]["consistent"]["mean"], pilot["alpha"]["consistent"]) == (0.5, 1)
    assert (chat["systems"][0]["scores"]["consistent"]["mean"], chat["alpha"]["consistent"]) == (0, None)


def test_a_night_away_is_not_working_time(store, monkeypatch):
    running = study(store, conversations_per_rater=1)
    advance(running, "ann")
    start = stamp_now()
    for seconds in (60, 120, 86_400, 86_460):
        monkeypatch.setattr("drkqg.study.store.stamp_now", lambda seconds=seconds: start + seconds * STAMPS_PER_SECOND)
        advance(running, "ann")
    assert round(build_reports(store)[0].raters[0].minutes) == 2 + 10


def test_leaving_out_every_rater_leaves_an_empty_report(store, run):
    check = {"message": "a", "title": "a", "passage": "a", "reply": "a", "expect": {"engaging": 0}}
    work(study(store, checks=[check]), "careless")
    assert "Ratings: 0" in run("report", "--attentive-only")


def test_the_printed_report_has_every_part_and_keeps_text_as_text(store, run, tmp_path):
    running = study(store, ("<b>one</b>", "two"), compare=True, name="a/b")
    work(running, "[red]ann[/red]", lambda reply: float(reply.startswith("two")))
    rate(store, score=0, comment="\x1b[2J :smile:")
    printed = run("report")
    for part in ("Scores", "Win rates", "Krippendorff", "[red]ann[/red]", "Ulm is on the Danube.", ":smile:"):
        assert part in printed
    assert "\x1b" not in printed
    plot = ElementTree.parse(tmp_path / "data" / "plots" / "study-a%2Fb.svg")
    assert len(plot.findall(".//{*}circle")) == 2 * 4
    assert "0.00 <b>one</b>" in plot.getroot().itertext()


@pytest.mark.parametrize("command", ["report", "export"])
def test_a_mistyped_folder_is_not_an_empty_study(run, command):
    with pytest.raises(DrkqgError, match="no ratings in"):
        run(command)


def test_exports_hold_what_lies_behind_each_rating(store, run):
    work(study(store, topics=["Moon"], turns=1), "ann", lambda reply: 0.5)
    record = json.loads(run("export", "--format", "jsonl"))
    (row,) = csv.DictReader(io.StringIO(run("export", "--format", "csv")))
    expected = {"topic": "Moon", "system": "one", "model_version": "one-v1", "query": "Ulm", "rater": "ann"}
    assert expected.items() <= record.items()
    assert expected.items() <= row.items()
    assert (record["engaging"], row["engaging"]) == (0.5, "0.5")
    assert json.loads(row["knowledge"]) == record["knowledge"] == [turn().knowledge[0].model_dump()]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1+1", "＝1+1"])
def test_a_cell_that_starts_like_a_formula_stays_text(store, run, text):
    rate(store, rater=text, comment=f"\t{text}", right_response=f'a",{text}\r{text}', turns=[turn(text, response=text)])
    (row,) = csv.DictReader(io.StringIO(run("export"), newline=""))
    assert row["rater"] == row["user"] == row["response"] == f"'{text}"
    assert (row["comment"], row["right_response"]) == (f"'\t{text}", f'a",{text}\r{text}')
    assert json.loads(run("export", "--format", "jsonl"))["rater"] == text


def test_a_csv_file_tells_excel_its_encoding(store, run, tmp_path):
    rate(store, rater="Dvořák")
    run("export", "--out", tmp_path / "ratings.csv")
    assert (tmp_path / "ratings.csv").read_bytes() == run("export").encode("utf-8-sig")


def test_corrections_are_a_dialogue_file(store, run, tmp_path):
    turns = [turn("earlier"), turn("and now?")]
    rate(store, rater="no correction", turns=turns)
    rate(store, rater="query", right_query="where is Ulm")
    rate(store, rater="reply", right_response="It lies on the Danube.")
    rate(store, rater="no search", right_query="", right_response="Hello!")
    run("export", "--format", "dialogues", "--out", tmp_path / "corrections.jsonl")
    dialogues = read_dialogues(tmp_path / "corrections.jsonl")
    assert [dialogue.turns[0] for dialogue in dialogues] == 3 * [turn("earlier", knowledge=[])]
    assert [dialogue.turns[1] for dialogue in dialogues] == [
        Turn(user="and now?", query="where is Ulm"),
        Turn(user="and now?", query="Ulm", knowledge=turn().knowledge, response="It lies on the Danube."),
        Turn(user="and now?", query="", response="Hello!"),
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@example(MARKUP)
@given(st.text("ab \n#>-*_`[]()!<>&;:/\\|~=1.", min_size=1).filter(str.strip))
def test_a_markdown_transcript_keeps_text_as_text(text):
    passage = Passage(title=text, text=text, url="https://example.org/a_(b) c", licence=text)
    reader = MarkdownIt("js-default", {"html": True})

    def parse(turn):
        blocks = reader.parse(transcript.as_markdown([turn]))
        return [token for block in blocks for token in (block, *(block.children or []))]

    tokens = parse(turn(text, query=text, response=text, knowledge=[passage]))
    assert [token.type for token in tokens] == [token.type for token in parse(turn())]
    assert sum(token.type == "text" and " ".join(text.split()) in token.content for token in tokens) >= 6
