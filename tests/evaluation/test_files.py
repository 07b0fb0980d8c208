"""`predict` and `evaluate` on DuSinc's files and on ours."""

import json

import pytest

from drkqg import DrkqgError, Passage, Turn
from drkqg.cli import main
from drkqg.dialogue_file import read_dialogues
from tests.dusinc import bot, user, visit, write


@pytest.fixture
def run(capsys, tmp_path):
    def run(*arguments, status="0"):
        with pytest.raises(SystemExit, match=status):
            main([*map(str, arguments), "--model", "echo", "--source", "sample", "--data-dir", str(tmp_path)])
        captured = capsys.readouterr()
        return captured.out if status == "0" else captured.err

    return run


def test_dusinc_is_read_as_people_would_type_it(tmp_path):
    (dialogue,) = read_dialogues(write(tmp_path / "dev.txt", [[*visit("故宫", 60), user("New York 呢"), user("好")]]))
    knowledge = [Passage(text="故宫在北京，门票60元。")]
    assert dialogue.turns == [
        Turn(user="我想去故宫玩，门票多少钱？", query="故宫门票", knowledge=knowledge, response="门票是60元。"),
        Turn(user="谢谢", query="", response="不客气。"),
        Turn(user="New York呢好"),
    ]


def test_an_opening_bot_and_the_competitions_no_search(tmp_path):
    (dialogue,) = read_dialogues(write(tmp_path / "dev.txt", [[bot("你好"), user("你好"), bot("好", "不 检索", "")]]))
    assert [(turn.user, turn.query, turn.knowledge) for turn in dialogue.turns] == [("", "", []), ("你好", "", [])]


def test_a_mistake_in_a_dusinc_file_is_named(tmp_path):
    path = write(tmp_path / "dev.txt", [visit("故宫", 60), [user("好"), bot("好") | {"use_kg_label": "maybe"}]])
    with pytest.raises(DrkqgError, match=r'line 2: "conversation\.1\.use_kg_label" is wrong'):
        read_dialogues(path)


def test_an_unanswered_last_message_is_neither_scored_nor_counted(run, tmp_path):
    path = write(tmp_path / "dev.txt", [visit("故宫", 60), [*visit("长城", 40), user("它 在 哪里 ？")]])
    figures = json.loads(run("evaluate", path, "--gold-knowledge", "--json"))
    assert (figures["turns"], figures["search_decision_right"]) == (4, 0.5)
    assert figures["Q_F1"] == pytest.approx(2 * 2 / (8 + 2))  # 我 想 去 故宫 玩 门票 多少 钱, against 故宫 门票
    assert figures["Q_F1_char"] == pytest.approx(2 * 4 / (13 + 4))
    assert all(figures[f"D_{name}_low"] <= figures[f"D_{name}_high"] for name in ("BLEU-2", "DISTINCT-1_char"))


def test_the_competitions_test_files_are_answered(run, tmp_path):
    asking = [*visit("故宫", 60), user("长城 呢")]
    queries = write(tmp_path / "test_query_1.txt", [asking])
    record = json.loads(run("predict", queries, "--last-turn", "--query-only"))
    assert (record["id"], record["turn"], record["query"]) == ("1", 2, "长城呢")
    replies = write(tmp_path / "test_dial_1.txt", [[*asking, bot("", "长城 门票", "长城 门票 40 元 。")]])
    assert json.loads(run("predict", replies, "--last-turn", "--gold-knowledge"))["response"] == "长城门票40元。"


def test_a_file_with_no_labels_is_not_scored(run, tmp_path):
    assert "has a label" in run("evaluate", write(tmp_path / "new.txt", [[user("你好")]]), status="2")


def test_the_table_and_the_page_of_the_worst_turns(run, tmp_path):
    def asked(message, text):
        return {"turns": [{"user": message, "knowledge": [{"text": text}] if text else [], "answers": ["Ulm"]}]}

    dialogues = [asked("right", "It is Ulm."), asked("declined", ""), asked("<b>wrong</b>", "It is Bern.")]
    (tmp_path / "towns.jsonl").write_text("\n".join(map(json.dumps, dialogues)))
    table = run("evaluate", tmp_path / "towns.jsonl", "--gold-knowledge", "--worst", tmp_path / "worst.html")
    rows = {name: cells for name, *cells in map(str.split, table.splitlines())}
    assert rows["answer_right"] == rows["answer_wrong"] == rows["answer_declined"] == ["0.333", "0.000", "1.000", "3"]
    page = (tmp_path / "worst.html").read_text(encoding="utf-8")
    assert "The worst 2 of 3 turns" in page
    assert page.index("<b>&lt;b&gt;wrong") < page.index("<b>declined")
