from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drkqg.dialogue import Citation, Passage, Turn
from drkqg.ui import render

seeded = settings(derandomize=True, deadline=None, max_examples=100)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, [name for name, _ in attributes]))

    def handle_data(self, text):
        self.text += text


def every_panel(text):
    passage = Passage(
        title=text, text=text, url=f"https://example.org/{text}", location=text, licence=text, source=text
    )
    turn = Turn(
        user=text,
        query=text,
        knowledge=[passage],
        response=text,
        citations=[Citation(start=0, end=len(text), passage=0, copied=[(0, len(text))])],
        attention=[0.5, 0.5],
        failures={text: text},
        notice=text,
    )
    return render.exchange(turn) + render.query_panel(turn, [turn]) + render.knowledge_panel(turn, show_source=True)


@seeded
@given(
    st.lists(st.sampled_from(["<b>", "</p>", '"', "'", " id=", "&lt;", "<!--", "{{ 1 }}", "é"]), min_size=1).map(
        "".join
    )
)
def test_text_never_changes_the_structure_of_the_page(text):
    page = Parsed(every_panel(text))
    assert page.elements == Parsed(every_panel("plain")).elements
    assert page.text.count(text) >= 10


@pytest.mark.parametrize(
    "url", ["", "javascript:void(0)", " javascript:void(0)", "data:text/html,a", "file:///a", "//a"]
)
def test_only_web_addresses_become_links(url):
    assert render.link(url, "Moon") == "Moon"
    assert 'href="https://example.org/?a=1&amp;b=2"' in render.link("https://example.org/?a=1&b=2", "Moon")


@seeded
@given(st.text(max_size=30), st.lists(st.tuples(st.integers(0, 35), st.integers(0, 35)), max_size=5))
def test_highlighting_marks_exactly_the_covered_characters(text, spans):
    marked = [(character, covered) for piece, covered in render.highlighted(text, spans) for character in piece]
    assert marked == [(c, any(start <= i < end for start, end in spans)) for i, c in enumerate(text)]


def test_each_sentence_cites_its_own_passage_and_highlights_only_there():
    turn = Turn(
        user="Tea or coffee?",
        knowledge=[Passage(text="Tea is a drink.", licence="CC BY-SA 4.0"), Passage(text="Coffee is a seed.")],
        response="A seed. A drink.",
        citations=[
            Citation(start=0, end=7, passage=1, copied=[(12, 16)]),
            Citation(start=8, end=16, passage=0, copied=[(9, 14)]),
        ],
    )
    assert Parsed(render.reply(turn)).text.strip() == "A seed.2 A drink.1"
    panel = render.knowledge_panel(turn)
    assert "Tea is a <mark>drink</mark>." in panel
    assert "Coffee is a <mark>seed</mark>." in panel
    assert 'href="https://creativecommons.org/licenses/by-sa/4.0/"' in panel


def test_attention_lines_up_with_the_latest_turns():
    history = [Turn(user="oldest"), Turn(user="earlier")]
    text = Parsed(render.query_panel(Turn(user="now", query="q", attention=[0.25, 0.75]), history)).text
    assert "earlier25%" in text
    assert "now75%" in text
    assert "oldest" not in text
