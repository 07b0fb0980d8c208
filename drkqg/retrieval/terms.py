"""What a query is about: its search terms, and the titles that it names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from drkqg.text import STOP_WORDS, UNSPACED, content_words, segmented

ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(64))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
MAX_TERMS = 32
LONGEST_TITLE = 8  # In words.

_UNSPACED = re.compile(f"[{UNSPACED}]")
# As in "Mercury (planet)", "Albany, Georgia" and "refunds.pdf".
_QUALIFIER = re.compile(r" \([^()]*\)$|（[^（）]*）$|, .*|\.(?:txt|md|html?|pdf|docx)$")
_OPERATORS = re.compile(r"""['’]s\b|[-"*?~!:\\/()\[\]{}<>|,;=&^“”„«»？！，。\x00-\x1f]""")
_NOT_IN_TITLES = re.compile(r"['’]s\b|[\"#<>\[\]|{}?“”？\x00-\x1f]")
_ASKING = re.compile(
    r"^\W*(?:(?:can|could) you |please )?"
    r"(?:(?:who|what)(?: is| was| are| were|['’]?s)|(?:tell me|what do you know)(?: more| something)? about"
    r"|describe|define|explain) "
    r"|^(?:请|請)?(?:什么是|什麼是|谁是|誰是|介[绍紹]一?下?)|是(?:什么|什麼|谁|誰)[？?]?$",
    re.IGNORECASE,
)


def indexable(text: str) -> str:
    """The text as the analyzer should see it: ligatures undone, and Chinese characters set apart."""
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))


def stems(text: str) -> list[str]:
    return ANALYZER.analyze(indexable(text))


def subject(query: str) -> str:
    """The query without an opening such as "who is" or "tell me about"."""
    return _ASKING.sub("", query).strip(" ?!.？！。")


def without_operators(query: str) -> list[str]:
    """The query's words with nothing that a search engine takes for syntax: -x, !x, "x", x*, x~, AND, intitle:x."""
    return [word for piece in _OPERATORS.sub(" ", query).lower().split() if (word := piece.strip(".'‘’"))]


def keywords(query: str) -> list[str]:
    """The words worth searching for. "The Who" has only stop words, and keeps them."""
    tokens = list(dict.fromkeys(without_operators(segmented(subject(query)))))
    return ([token for token in tokens if not _is_stop_word(token)] or tokens)[:MAX_TERMS]


def _is_stop_word(token: str) -> bool:
    return token in STOP_WORDS or (bool(_UNSPACED.match(token)) and not content_words(token))


def title_guesses(query: str) -> list[str]:
    """Titles that the query may name, longest first: its whole subject, its phrases and its capitalised words."""
    tokens = [token.strip(",;:!") for token in _NOT_IN_TITLES.sub(" ", subject(query)).split()][:MAX_TERMS]
    guesses = []
    for start, end in phrases(tokens):
        phrase = tokens[start:end]
        whole = len(phrase) == len(tokens) or (start == 1 and end == len(tokens) and not content_words(tokens[0]))
        bounded = all(content_words(edge) or (start and edge.istitle()) for edge in (phrase[0], phrase[-1]))
        if whole or (bounded and (len(phrase) > 1 or not phrase[0].islower())):
            titled = (word if word in STOP_WORDS and n else _capitalise(word) for n, word in enumerate(phrase))
            guesses += [_capitalise(" ".join(phrase)), " ".join(titled)]
    return list(dict.fromkeys(filter(str.strip, guesses)))


def longest_names(names: Iterable[str]) -> list[str]:
    """Of names that come longest first, those that are not part of another: "New York" without "York"."""
    kept: list[str] = []
    for name in names:
        if not any(f" {name} ".lower() in f" {longer} ".lower() and len(name) < len(longer) for longer in kept):
            kept.append(name)
    return kept


def _capitalise(text: str) -> str:
    return text[:1].upper() + text[1:]


def name_key(name: str) -> str:
    """A name without its case, accents, plural or leading article."""
    return re.sub("^(?:the|an?) ", "", " ".join(stems(name)))


def title_keys(title: str) -> set[str]:
    """The keys of the names that an article goes by."""
    return {name_key(title), name_key(_QUALIFIER.sub("", title))} - {""}


def phrases(tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The start and end of each run of tokens that could be a title, longest first."""
    for length in range(min(len(tokens), LONGEST_TITLE), 0, -1):
        for start in range(len(tokens) - length + 1):
            yield start, start + length
