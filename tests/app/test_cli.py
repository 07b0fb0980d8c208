import io
import json
import socket
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from drkqg.cli import main
from drkqg.commands.predict import cases_to_answer, predictions
from drkqg.commands.serve import links, share_warning
from drkqg.dialogue import MAX_MESSAGE_CHARACTERS, Dialogue, Passage, Turn
from drkqg.settings import ALL_FLAGS, Settings, takes

ECHO = ["--model", "echo", "--source", "sample"]
TURNS = [
    {"user": "", "response": "Hello!"},
    {"user": "Tell me about the Moon", "query": "label", "response": "label", "knowledge": [{"text": "Gold one."}]},
    {"user": "Who was Marie Curie?", "query": "label", "response": "label", "knowledge": [{"text": "Gold two."}]},
]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run the command in an empty folder that has dialogues.jsonl. Gives its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dialogues.jsonl").write_text(json.dumps({"id": "d1", "turns": TURNS}) + "\n")
    (tmp_path / "broken.jsonl").write_text('{"turns": [{"user": "hi"}]}\n{"turns": [\n')
    (tmp_path / "long.jsonl").write_text(json.dumps({"id": "d7", "turns": [{"user": "hi"}, {"user": "a" * 9999}]}))

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize("command", [[], ["serve"], ["predict"]])
def test_help_imports_nothing_heavy(command):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "drkqg", *command, "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert result.stdout.startswith("Usage: drkqg")
    assert "typer" in imported
    assert not imported & {"torch", "gradio", "transformers", "numpy", "sqlalchemy"}


def test_a_flag_beats_its_variable_which_beats_the_default():
    seen = []
    app = typer.Typer()
    app.command("show")(takes(*ALL_FLAGS)(lambda settings: seen.append(settings)))
    variables = {"DRKQG_SOURCE": "My Documents; sample", "DRKQG_PORT": "1", "DRKQG_8BIT": "true"}
    CliRunner().invoke(app, ["--port", "2"], env=variables, catch_exceptions=False)
    assert seen == [Settings(source=["My Documents", "sample"], port=2, eight_bit=True)]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict", "broken.jsonl", *ECHO], "line 2"),
        (["predict", "absent.jsonl", *ECHO], "absent.jsonl"),
        (["predict", "long.jsonl", *ECHO], "d7, turn 1"),
        (["chat", "--model", "echo", "--source", "./absent"], "absent"),
        (["chat", "--model", "./absent", "--source", "sample"], "absent"),
        (["index", "absent", "--out", "index"], "absent"),
        (["serve", "--auth", "ann", *ECHO], "USER:PASSWORD"),
        (["serve", "--study", "absent.toml", "--model", "./absent", "--source", "sample"], "absent.toml"),
        (["serve", "--data-dir", "dialogues.jsonl", *ECHO], "--data-dir"),
    ],
)
def test_bad_input_gets_one_sentence(run, arguments, cause):
    status, output, errors = run(*arguments)
    assert (status, output) == (2, "")
    assert len(errors.splitlines()) == 1
    assert cause in errors


def test_a_port_in_use_gets_one_sentence(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        status, _, errors = run("serve", "--port", str(port), *ECHO)
    assert status == 2
    assert (
        errors
        == f"Cannot listen on 127.0.0.1, port {port} (address already in use): choose another --port or --host.\n"
    )


def test_the_share_warning_says_how_long_and_who():
    assert "a week at most" in share_warning(has_login=True)
    assert "no login" in share_warning(has_login=False)
    assert "no login" not in share_warning(has_login=True)


def test_raters_and_the_owner_are_given_the_public_link():
    lines = list(links(Settings(study="default", owner_secret="s"), "http://127.0.0.1:1/", "https://example.org"))
    assert [line.split()[-1] for line in lines[2:]] == ["https://example.org/study", "https://example.org/owner"]
    assert list(links(Settings(), "http://127.0.0.1:1/", None)) == ["DRKQG is running at http://127.0.0.1:1/"]


def records(run, *flags):
    status, output, _ = run("predict", "dialogues.jsonl", *ECHO, *flags)
    assert status == 0
    return [json.loads(line) for line in output.splitlines()]


def test_predict_gives_a_record_for_each_message(run):
    moon, curie = records(run)
    assert [(record["id"], record["turn"]) for record in (moon, curie)] == [("d1", 1), ("d1", 2)]
    assert (moon["query"], moon["status"]) == ("Tell me about the Moon", "answered")
    assert curie["knowledge"][0]["title"] == "Marie Curie"


def test_predicts_flags(run):
    assert [record["turn"] for record in records(run, "--last-turn")] == [2]
    assert [record["response"] for record in records(run, "--gold-knowledge")] == ["Gold one.", "Gold two."]
    assert ["response" in record for record in records(run, "--query-only")] == [False, False]


@pytest.mark.parametrize("flags", [{}, {"query_only": True}, {"gold_knowledge": True}])
def test_predict_hands_over_no_label_of_the_turn_it_answers(flags):
    class Recorder:
        def reply(self, *arguments, **options):
            return repr((arguments, options))

        write_query = reply

    earlier = Turn(user="first", query="earlier query", response="earlier reply")
    turn = Turn(user="second", query="LABEL", response="LABEL", answers=["LABEL"], knowledge=[Passage(text="GOLD")])
    dialogue = Dialogue(turns=[earlier, turn], passages=[Passage(text="LABEL")])
    [(_, handed)] = predictions(Recorder(), cases_to_answer([dialogue], last_turn=True), **flags)
    assert "earlier query" in handed
    assert "LABEL" not in handed
    assert ("GOLD" in handed) == ("gold_knowledge" in flags)


def test_chat_on_a_new_index_goes_on_after_bad_messages(run, tmp_path, monkeypatch):
    (tmp_path / "ferry.jsonl").write_text(json.dumps({"title": "Ferry\x1b[2J", "text": "The ferry leaves at nine."}))
    assert run("index", "ferry.jsonl", "--out", "index")[0] == 0
    monkeypatch.setattr(
        "sys.stdin", io.StringIO(f"\n{'a' * (MAX_MESSAGE_CHARACTERS + 1)}\nWhen does the ferry leave?\n")
    )
    status, output, errors = run("chat", "--model", "echo", "--source", "index")
    assert status == 0
    assert output.startswith("The ferry leaves at nine.\n  query: When does the ferry leave?\n  [1] Ferry")
    assert "\x1b" not in output
    assert len(errors.splitlines()) == 2
