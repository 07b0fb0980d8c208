"""The pipeline's own decisions, with a model that says what it is told to."""

import json

import pytest

from drkqg import DrkqgError, Passage, Pipeline, SourceError, Turn, voice
from drkqg.cli import main
from drkqg.evaluation.figures import judge
from drkqg.evaluation.overlap import word_f1
from drkqg.model.interface import Query, Reply


class Scripted:
    languages = ()

    def __init__(self, query, *sentences):
        self.query, self.sentences = query, sentences

    def write_query(self, message, history, force_search=False):
        return Query(self.query)

    def write_reply(self, message, history, query, knowledge):
        return Reply(self.sentences) if self.sentences else None


class Broken:
    name = "attic"

    def search(self, query):
        raise SourceError("The attic is locked.")


def pipeline(*script, source="sample"):
    made = Pipeline(source, "echo")
    if script:
        made.model = Scripted(*script)
    return made


def test_the_stream_gives_the_query_then_the_passages_then_each_sentence():
    turns = list(pipeline().stream("the Moon"))
    assert [(bool(t.knowledge), len(t.citations), t.status) for t in turns] == [
        (False, 0, None),
        (True, 0, None),
        (True, 1, None),
        (True, 2, None),
        (True, 2, "answered"),
    ]
    last = turns[-1]
    assert set(last.seconds) == {"query", "retrieval", "response"}
    assert all(last.response[c.start : c.end] in last.knowledge[c.passage].text for c in last.citations)


def test_a_refusal_points_to_the_closest_article_in_new_words_each_time():
    declining = pipeline("who owns the Moon")
    first = declining.reply("who owns it")
    assert first.status == "not_found"
    assert "“Moon”" in first.response
    assert declining.reply("who owns it", [first]).response != first.response


def test_a_failed_source_is_never_reported_as_not_found():
    turn = pipeline(source=Broken()).reply("the Moon")
    assert turn.status == "source_error"
    assert "The attic is locked." in turn.response


def test_asking_for_more_reads_other_passages():
    first = pipeline().reply("the Moon")
    more = pipeline("Moon", "x").reply("tell me more", [first])
    assert more.knowledge[0].title == "Moon"
    assert first.knowledge[0] not in more.knowledge


def test_small_talk_claims_no_life_and_invents_no_name():
    assert pipeline("", "I went there with my wife.").reply("been abroad?").response == voice.NO_HUMAN_LIFE
    turn = pipeline("", "Glad to help!", "Say hello to Marvin.").reply("thanks")
    assert (turn.status, turn.response, turn.knowledge) == ("chat", "Glad to help!", [])


def test_a_given_query_or_knowledge_replaces_that_stage():
    assert pipeline().reply("the Moon", query="Nile").knowledge[0].title == "Nile"
    assert pipeline().reply("the Moon", query=" ").status == "chat"
    assert pipeline().reply("the Moon", knowledge=[Passage(text="It is cheese.")]).response == "It is cheese."


@pytest.mark.parametrize(("message", "cause"), [(" ", "empty"), ("a" * 2001, "limit is 2,000"), (None, "text")])
def test_a_bad_message_is_refused(message, cause):
    with pytest.raises(DrkqgError, match=cause):
        pipeline().reply(message)


def test_f1_counts_each_shared_word_once():
    assert word_f1("the cat, the Hat", "The hat fits") == pytest.approx(2 * (2 / 4) * (2 / 3) / (2 / 4 + 2 / 3))


@pytest.mark.parametrize(
    ("status", "response", "right", "wrong"),
    [("answered", "In Ulm.", True, False), ("answered", "In Bern.", False, True), ("not_found", "Ulm?", False, False)],
)
def test_an_answer_is_right_wrong_or_declined(status, response, right, wrong):
    figures = judge(Turn(user="where", status=status, response=response), Turn(user="where", answers=["Ulm"]), [])
    assert (figures["answer_right"], figures["answer_wrong"]) == (right, wrong)


def test_evaluate_prints_one_flat_object(tmp_path, capsys):
    knowledge = [{"text": "Owls hunt at night."}]
    turn = {"user": "owls please", "query": "owls", "knowledge": knowledge, "response": "Owls hunt at night."}
    (tmp_path / "owls.jsonl").write_text(json.dumps({"turns": [turn]}))
    flags = ["--model", "echo", "--source", "sample", "--gold-knowledge", "--json"]
    with pytest.raises(SystemExit, match="0"):
        main(["evaluate", str(tmp_path / "owls.jsonl"), *flags])
    figures = json.loads(capsys.readouterr().out)
    assert (figures["turns"], figures["Q_F1"], figures["D_F1"]) == (1, pytest.approx(2 / 3), 1)
