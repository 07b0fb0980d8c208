import json

import pytest

from drkqg import Pipeline
from drkqg.dialogue import Passage
from drkqg.grounding import Grounds, copied_spans
from drkqg.retrieval.paragraphs import unwrap
from drkqg.retrieval.passages import CHINESE_PASSAGE_CHARACTERS, split_article
from drkqg.retrieval.terms import keywords
from drkqg.text import is_chinese, joined, whole_words

ARTICLES = {
    "故宫（北京）": "故宫是明清两代的皇宫。它在北京的中心。\n故宫的门票旺季六十元。\n开放时间是早上八点半。",
    "长城": "长城是古代的防御工事。\n八达岭段的门票是四十元。",
    "海上": "海上有风，海上有浪。",
    "上海": "这座城市在长江口，人口两千多万，有很多高楼。",
}


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chinese")
    lines = (json.dumps({"title": title, "text": text}) for title, text in ARTICLES.items())
    (folder / "places.jsonl").write_text("\n".join(lines))
    return Pipeline(str(folder / "places.jsonl"), "echo", data_dir=folder)


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("故宫的门票多少钱？", "故宫的门票旺季"),
        ("长城门票", "八达岭段"),
        ("故宫什么时间开放", "开放时间"),
        ("介绍一下故宫", "故宫是明清"),
        ("上海在哪里", "这座城市"),  # The same characters in another order are another word.
    ],
)
def test_the_passage_that_answers_comes_first(pipeline, query, best):
    assert pipeline.retriever.retrieve(query).passages[0].text.startswith(best)


def test_a_reply_has_no_spaces_and_its_citations_fit(pipeline):
    turn = pipeline.reply("什么是故宫？")
    assert turn.response == "故宫是明清两代的皇宫。它在北京的中心。"
    assert [turn.response[c.start : c.end] for c in turn.citations] == ["故宫是明清两代的皇宫。", "它在北京的中心。"]


def test_not_found_is_said_in_chinese(pipeline):
    turn = pipeline.reply("熊猫吃啥？")
    assert turn.status == "not_found"
    assert is_chinese(turn.response)


def test_a_reworded_sentence_is_supported_and_an_invented_one_is_not():
    grounds = Grounds([Passage(title="故宫", text="故宫的门票旺季60元。")], "门票多少钱", ["门票多少钱"])
    assert grounds.support("故宫旺季的门票要60元。").passages == [0]
    assert grounds.support("你想去吗？").passages == []
    assert grounds.support("故宫的门票旺季80元。") is None
    assert grounds.support("故宫附近能吃到烤鸭。") is None


def test_a_lone_shared_character_is_not_highlighted():
    passage = "开放时间是早上八点半"
    assert [passage[start:end] for start, end in copied_spans("八点半开门。", passage)] == ["八点半"]


def test_words_are_found_for_search_engines_and_figures():
    assert keywords("故宫的门票是什么价格？") == ["故宫", "门票", "价格"]
    assert whole_words("门票是60元, OK?") == ["门票", "是", "60", "元", "ok"]


def test_a_chinese_name_does_not_make_a_question_chinese():
    assert not is_chinese("what does 白鷺 mean")
    assert is_chinese("iPhone 的价格")
    assert joined(["It is", "big.", "很大。", "OK"]) == "It is big.很大。OK"


def test_passages_are_shorter_and_wrapped_lines_are_joined():
    passages = split_article("", "长城是古代的防御工事。" * 30)
    assert [len(passage.text) for passage in passages] == [CHINESE_PASSAGE_CHARACTERS // 11 * 11] * 3
    assert unwrap(["长" * 30, "城。", "故宫。"]) == ["长" * 30 + "城。", "故宫。"]
