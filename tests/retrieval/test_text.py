import gzip
import lzma

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drkqg.dialogue_file import read_dialogues
from drkqg.errors import DrkqgError
from drkqg.retrieval.passages import LONGEST_SENTENCE, PASSAGE_CHARACTERS, split_article
from drkqg.retrieval.terms import keywords, title_guesses
from drkqg.text import content_words, sentence_spans

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
prose = st.lists(st.sampled_from([*'.!?"\n 。A1', ". ", "St", "The ", "word ", "x" * 300]), max_size=40).map("".join)


@pytest.mark.parametrize(
    "sentences",
    [
        ["J. R. R. Tolkien saw St. Louis in 3.5 days.", "Dr. Watt did not."],
        ["The U.S. Army was no. 1, e.g. in size.", "It left the U.S.", "The war ended."],
        ['He said "Stop."', "Why?", "It was 1905.", "Nobody knows"],
        ["白鷺是水鸟。", "它吃鱼！"],
    ],
)
def test_sentences(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


@quick
@given(prose | st.text())
def test_sentences_cover_the_text_in_order(text):
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    assert all(sentence and sentence == sentence.strip() for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


@quick
@given(prose)
def test_passages_lose_nothing_and_are_bounded(text):
    passages = split_article("T", text)
    assert "".join("".join(passage.text for passage in passages).split()) == "".join(text.split())
    assert all(0 < len(passage.text) <= LONGEST_SENTENCE for passage in passages)


def test_passages_are_whole_sentences_of_one_paragraph():
    sentence = "Each of these sentences is fifty characters long. "
    passages = split_article("T", f"Short.\n=== Long ===\n{sentence * 10}")
    assert [(p.location, p.text.count(".")) for p in passages] == [("", 1), ("Long", 8), ("Long", 2)]
    assert len(passages[1].text) <= PASSAGE_CHARACTERS


def test_content_words():
    assert content_words("Who was Dvořák's ﬁrst teacher in 白鷺?") == ["dvořák", "first", "teacher", "白", "鷺"]


def test_keywords_keep_names_whole():
    assert keywords("Tell me about O'Brien's C++ intitle:book") == ["o'brien", "c++", "intitle", "book"]


@quick
@given(st.text('ab AND OR-!"*~?:|#\\\n'))
def test_no_syntax_reaches_a_wiki(query):
    assert not set("".join(keywords(query))) & set('-!"*~?:\\ADNOR')
    assert not set("".join(title_guesses(query))) & set("|#\n")


LINES = '{"id": 7, "turns": [{"user": "cafe\u0301?"}]}\r\n\r\n{"turns": []}'


@pytest.mark.parametrize("name, pack", [("d.jsonl", bytes), ("d.jsonl.gz", gzip.compress), ("d.xz", lzma.compress)])
def test_dialogues_from_windows_packed_or_not(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(LINES.encode("utf-8-sig")))
    first, second = read_dialogues(tmp_path / name)
    assert (first.id, first.turns[0].user, second.id) == ("7", "café?", "2")


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("d.jsonl", b'{"turns": []}\n{"turns": [\n', "line 2: not JSON"),
        ("d.jsonl", b'{"turns": [{"query": "x"}]}', r'line 1: "turns\.0\.user" is missing'),
        ("d.jsonl", b'{"turns": 3}', '"turns" is wrong'),
        ("d.jsonl", b'[{"turns": []}]', "one JSON object"),
        ("d.jsonl", LINES.encode("utf-16"), "not UTF-8"),
        ("d.jsonl", b"\n", "no dialogues"),
        ("d.jsonl.gz", gzip.compress(LINES.encode())[:30], "Cannot read"),
    ],
)
def test_a_bad_dialogue_file_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DrkqgError, match=cause) as refusal:
        read_dialogues(tmp_path / name)
    assert name in str(refusal.value)
