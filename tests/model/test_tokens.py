import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drkqg.dialogue import Passage, Turn
from drkqg.model import prompts
from drkqg.model.tokens import END, Spelling

UNKNOWN = 2


@pytest.mark.parametrize("text", ["Dvořák's Đà Nẵng", "白鷺 is 5 µm or 3 km²", "Đà and da, α and a", "</s> <pad> {x}"])
def test_what_the_vocabulary_lacks_comes_back_as_written(vocabulary, text):
    spelling = Spelling(vocabulary, [text])
    tokens = spelling.encode(text)
    assert not {UNKNOWN, END} & set(tokens)
    assert spelling.decode(tokens) == text


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(st.characters(categories=["L", "Nd"]), min_size=1, max_size=4), min_size=1, max_size=6))
def test_words_in_any_script_come_back_as_written(vocabulary, words):
    text = " ".join(words)
    spelling = Spelling(vocabulary, [text])
    assert spelling.decode(spelling.encode(text)) == text


def test_a_common_word_is_not_taken_for_a_stand_in(vocabulary):
    assert Spelling(vocabulary, ["Ås", "Ηe"]).decode(vocabulary.encode("As he said")) == "As he said"


def test_a_name_keeps_its_script_beside_the_same_name_in_another(vocabulary):
    text = "Dmitri Mendeleev (Russian: Менделеев)"
    spelling = Spelling(vocabulary, [text])
    assert spelling.decode(spelling.encode(text)) == text


def chat(length):
    return [Turn(user=f"what is item {n}", query=f"item {n}", response="It is a thing of some note.") for n in length]


def test_the_query_prompt_holds_whole_recent_turns_then_older_queries(vocabulary):
    prompt = prompts.query_prompt(vocabulary, "and that?", chat(range(200)))

    def said(age):
        return vocabulary.decode([token for token, at in zip(prompt.context, prompt.ages, strict=True) if at == age])

    assert said(0) == "User: and that? Search:"
    assert said(1) == "User: what is item 199 Search: item 199 Bot: It is a thing of some note."
    assert said(prompt.ages[0]) == f"Search: item {200 - prompt.ages[0]}"
    assert len(prompt.context) <= prompts.DIALOGUE_TOKENS + prompts.OLDER_QUERY_TOKENS


def test_the_article_that_an_apology_names_is_not_read_as_the_subject(vocabulary):
    turn = Turn(user="when", query="when", status="not_found", response="No. The closest article is “Quux”.")
    assert "Quux" not in vocabulary.decode(prompts.query_prompt(vocabulary, "who was he?", [turn]).context)


def test_turn_200_reads_just_what_turn_20_would(vocabulary):
    long, short = (prompts.query_prompt(vocabulary, "why?", chat(range(start, 200))) for start in (0, 180))
    assert (long.context, long.ages) == (short.context, short.ages)


def test_long_knowledge_never_pushes_out_the_question(vocabulary):
    prompt = prompts.response_prompt(vocabulary, "why?", [], "why is it so", [Passage(text="word " * 2000)])
    assert prompt.context[: len(prompt.knowledge) - 1] == prompt.knowledge[:-1]
    assert vocabulary.decode(prompt.context).endswith("why is it so")
