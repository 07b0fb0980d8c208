"""Sentences and words, for every part of the product that needs them."""

import re
import unicodedata
from collections.abc import Iterable

_STOP_WORDS = """
a about above after again all also am an and any are as at be because been before being below between both but by
can could d did do does doing done down during each few for from further had has have having he her here hers herself
him himself his how i if in into is it its itself just ll m many me more most much my myself no nor not of off on once
only or other our ours out over own re s same she should so some such t than that the their theirs them themselves then
there these they this those through to too under until up ve very was we were what whats when where which while who
whom whose why will with would you your yours
"""
_CHINESE_STOP_WORDS = "的了是在有和与也都就还很吗呢吧啊呀哦嗯我你他她它们这那哪什么怎谁"
STOP_WORDS = frozenset([*_STOP_WORDS.split(), *_CHINESE_STOP_WORDS])

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Kana and Han, where each character counts as a word.
_CHINESE_CHARACTER = re.compile(f"[{UNSPACED}\u3000-\u303f\uff01-\uff5e]")  # With their punctuation.
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")

_ABBREVIATIONS = """
Adm Apr Aug Ave Brig Bros Capt Co Col Corp Dec Dr Feb Fig Fr Ft Gen Gov Hon Inc Jan Jr Lt Ltd Maj Mr Mrs Ms Mt No Nos
Nov Oct Op Pres Prof Rep Rev Sen Sep Sept Sgt Sr St Ste Vol al approx ca cf fl lit no pp vol vs
"""
_ABBREVIATED = frozenset(_ABBREVIATIONS.split())
# After "World War I." or "the U.S." these words begin a sentence, where a name would carry it on.
_OPENER = re.compile(r"(?:The|It|Its|He|She|His|Her|They|Their|This|These|There|In|However|After|When|But) ")
_BREAK = re.compile(r"""[.!?](?<![.!?]{2})[.!?]*["'”’»)\]]*\s+|[。！？]+[”’」』）]*\s*|\n\s*""")
_LAST_WORD = re.compile(r"[\w'’°]*$")
_CONTROLS = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1b]")


def without_controls(text: str) -> str:
    """The text without a terminal's colour codes, or any other control character that is not white space."""
    return _CONTROLS.sub("", text)


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each sentence, without the space around it. A line break always ends one."""
    spans = []
    start = len(text) - len(text.lstrip())
    for stop in [*(match.end() for match in _BREAK.finditer(text) if _ends_sentence(text, match)), len(text)]:
        if sentence := text[start:stop].rstrip():
            spans.append((start, start + len(sentence)))
        start = stop
    return spans


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in sentence_spans(text)]


def _ends_sentence(text: str, match: re.Match[str]) -> bool:
    mark, (start, end) = match.group(), match.span()
    if "\n" in mark or mark[0] in "。！？":
        return True
    if text[end : end + 1].islower():
        return False
    if mark[0] != "." or not mark[1].isspace():
        return True
    word = _LAST_WORD.findall(text, max(start - 7, 0), start)[0]
    shortened = word in _ABBREVIATED or (len(word) == 1 and word.isalpha()) or text.endswith("Ph.D", 0, start)
    return not shortened or _OPENER.match(text, end) is not None


def words(text: str) -> list[str]:
    """The words and numbers of a text, in lower case. Accents are kept."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).lower())


def is_chinese(text: str) -> bool:
    """Whether it has more Chinese characters than words of other scripts."""
    characters = 0 if text.isascii() else sum(map(len, _UNSPACED_RUN.findall(text)))
    return characters > 0 and 2 * characters > len(_WORD.findall(text))


def joined(pieces: Iterable[str]) -> str:
    """The pieces with a space between each two, except next to Chinese."""
    parts: list[str] = []
    for piece in filter(None, pieces):
        apart = parts and not _CHINESE_CHARACTER.search(parts[-1][-1] + piece[0])
        parts.append(f" {piece}" if apart else piece)
    return "".join(parts)


def segmented(text: str) -> str:
    """The text with a space on each side of every Chinese word."""
    if not _UNSPACED_RUN.search(text):
        return text
    from rjieba import cut  # Its dictionary takes time and memory that other languages should not pay for.

    return _UNSPACED_RUN.sub(lambda run: f" {' '.join(cut(run[0]))} ", text)


def whole_words(text: str) -> list[str]:
    """As `words`, but a Chinese word of several characters stays whole."""
    return re.findall(r"[^\W_]+", segmented(unicodedata.normalize("NFKC", text).lower()))


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP_WORDS]


def contains(text: str, phrases: Iterable[str]) -> bool:
    """Whether the text has the words of any phrase, in order, whatever their case, punctuation and articles."""

    def plain(string: str) -> str:
        return f" {' '.join(word for word in words(string) if word not in ('a', 'an', 'the'))} "

    whole = plain(text)
    return any(plain(phrase) in whole for phrase in phrases)
