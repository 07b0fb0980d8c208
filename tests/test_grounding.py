import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drkqg import Passage
from drkqg.grounding import Grounds, Sentence, copied_spans
from drkqg.model.interface import Reply

KNOWLEDGE = [
    Passage(title="Orla Venn", text="Orla Venn was a painter of harbours. She was born in Kessock in 1871."),
    Passage(title="Tam Roe", text="Tam Roe was a sculptor who carved 1,200 statues. He died in Leith in 1950."),
]
GROUNDS = Grounds(KNOWLEDGE, "where was Orla Venn born", ["I have been to Oban"])


def shown(*sentences, answer="", said=()):
    return list(GROUNDS.check(Reply(sentences, answer), said))


def test_each_sentence_cites_its_passage():
    assert [s.passages for s in shown("She was born in Kessock.", "Roe carved 1200 statues.")] == [[0], [1]]


def test_a_comparison_cites_both():
    grounds = Grounds(KNOWLEDGE, "did Venn live before Roe", [])
    assert sorted(grounds.support("Venn was born in 1871, and Roe died in 1950.").passages) == [0, 1]


@pytest.mark.parametrize(
    "sentence",
    [
        "She was born in Dundee.",
        "She was born in Oban.",
        "She was born in Kessock in 1872.",
        "Dundee is where the painter Orla Venn was born.",
        "Orla Venn was a painter of twelve harbours.",
        "Roe carved 200 statues.",
        "Venn loved sailing and kept racing pigeons.",
        "She was born in Dundee!",
        "Orla Venn was a painter of harbours in Leith.",
        "Orla Venn was a painter who carved statues.",
        "Orla Venn was the painter Orla Venn.",
    ],
)
def test_an_unsupported_sentence_is_dropped(sentence):
    assert GROUNDS.support(sentence) is None


def test_a_garbled_reply_gives_way_to_the_sentence_with_the_answer():
    assert shown("She was born in Dundee.", answer="Kessock") == [Sentence("She was born in Kessock in 1871.", [0])]


def test_an_answer_that_no_passage_has_is_not_found():
    assert shown("She was a painter of harbours.", answer="Dundee") == []


def test_an_aside_is_shown_only_beside_an_answer():
    assert [s.passages for s in shown("Good question!", "She was born in Kessock.")] == [[], [0]]
    assert "Good question!" not in [s.text for s in shown("Good question!")]


def test_a_comparison_quotes_both_sides_in_place_of_a_verdict():
    grounds = Grounds(KNOWLEDGE, "who was born first, Orla Venn or Tam Roe", [])
    assert list(grounds.check(Reply(["Roe was born in Kessock in 1871, and died in Leith in 1950."], "Roe"))) == [
        Sentence("Orla Venn: She was born in Kessock in 1871.", [0]),
        Sentence("Tam Roe: He died in Leith in 1950.", [1]),
    ]


def test_nothing_is_said_twice():
    assert len(shown("She was born in Kessock.", "She was born in Kessock, actually.")) == 1
    (sentence,) = shown("Venn was a painter of harbours.", said=["Orla Venn was a painter of harbours."])
    assert sentence.text == "She was born in Kessock in 1871."


def test_copied_words_are_found_in_any_order():
    text = "In 1871 the painter was born in Đà Nẵng, by the sea."
    spans = copied_spans("She was born in Đà Nẵng in 1871, the year of the comet.", text)
    assert [text[start:end] for start, end in spans] == ["In 1871 the", "was born in Đà Nẵng"]


@settings(derandomize=True, deadline=None)
@given(*[st.text("ab İ白.", max_size=40)] * 2)
def test_copied_spans_are_ordered_and_inside_the_passage(sentence, passage):
    edges = [0, *(edge for span in copied_spans(sentence, passage) for edge in span), len(passage)]
    assert edges == sorted(edges)
