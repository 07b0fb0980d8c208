"""Which passage supports which sentence. A sentence that none supports is never shown."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from drkqg.cues import compares
from drkqg.dialogue import Passage, Turn
from drkqg.model.interface import Reply
from drkqg.retrieval.terms import stems
from drkqg.text import STOP_WORDS, UNSPACED, contains, content_words, is_chinese, sentences, words

SUPPORTED_SHARE = 0.6  # Of a sentence's content words, how many its passages or the question must have.
REPEATED_SHARE = 0.8

_OWN_NAMES = "DRKQG Wikipedia"
_WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_NUMBER_WORDS = frozenset(
    words(
        "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
        "eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand million billion"
    )
)
_FILLER = frozenset(words("yes actually quite really called known named one"))
_ASIDE = re.compile(r"[^:;：；]{,90}[!?！？]")  # Such as "What a fine hobby!" or "Shall I go on?".


class Sentence(NamedTuple):
    text: str
    passages: list[int]  # Those that it rests on, best first. An aside has none.


class Grounds:
    """What one turn's reply may rest on."""

    def __init__(self, knowledge: Sequence[Passage], question: str, dialogue: Iterable[str]) -> None:
        self._knowledge = knowledge
        self._texts = [f"{passage.title} {passage.text}" for passage in knowledge]
        self._question = _topics(question)
        self._compares = compares(question)
        everything = " ".join([*self._texts, *dialogue, _OWN_NAMES])
        self._known = set(words(everything)) | _numbers(everything)
        self._known_topics = _topics(everything)

    @classmethod
    def of(cls, turn: Turn, history: Sequence[Turn]) -> "Grounds":
        """The query is no ground for a name: the model wrote it."""
        dialogue = [turn.user, *(text for earlier in history for text in (earlier.user, earlier.response or ""))]
        return cls(turn.knowledge, f"{turn.user} {turn.query}", dialogue)

    def check(self, reply: Reply, said: Sequence[str] = ()) -> Iterator[Sentence]:
        """The reply's supported sentences or, failing those, a quotation. Nothing at all means "not found".

        Unless it answers a question, no sentence repeats one of `said`.
        """
        if self._compares and len(sides := self._sides()) == 2:
            # No passage holds the verdict, and the model's own is little better than chance.
            wanted = self._question | _topics(" ".join(reply.sentences))
            yield from (self._state(title, wanted) for title in sides)
            return
        if reply.answer and not contains(" ".join(self._texts), [reply.answer]):
            return
        said = [] if reply.answer else list(said)
        held: list[Sentence] = []
        answered = False
        for text in reply.sentences:
            sentence = self.support(text)
            if sentence is None or _repeats(text, said):
                continue
            said.append(text)
            held.append(sentence)
            answered = answered or (bool(sentence.passages) and (not reply.answer or contains(text, [reply.answer])))
            if answered:  # An aside is shown only beside an answer.
                yield from held
                held = []
        if not answered and (quotation := self._quote(reply.answer, [] if reply.answer else said)):
            yield quotation

    def support(self, text: str) -> Sentence | None:
        if self.invents(text):
            return None
        topics, figures = _topics(text), _figures(text)
        names = _topics(" ".join(name for name in _names(text) if not name.isdigit()))
        cited = self._cover(topics)
        evidence = " ".join(self._texts[index] for index in cited)
        covered = topics & (_topics(evidence) | self._question)
        if (
            cited
            and len(covered) >= SUPPORTED_SHARE * len(topics)
            and figures <= _figures(evidence) | self._question
            and names <= covered
            and not self._blends(cited)
            and not _stutters(text, " ".join(self._knowledge[index].text for index in cited))
            and not self._opens_with_unknown_name(text)
        ):
            return Sentence(text, cited)
        if _ASIDE.fullmatch(text) and not figures and names <= self._question:
            return Sentence(text, [])
        return None

    def invents(self, text: str) -> bool:
        """Whether it has a name or number that is in neither the knowledge nor the dialogue."""
        return not {*words(" ".join(_names(text))), *_numbers(text)} <= self._known

    def _blends(self, cited: Sequence[int]) -> bool:
        """Whether it mixes articles that the question does not name, as when one's facts go to the other's subject."""
        titles = {self._knowledge[index].title for index in cited}
        return len(titles) > 1 and any(self._question.isdisjoint(_topics(title)) for title in titles)

    def _opens_with_unknown_name(self, text: str) -> bool:
        """A capital proves nothing at the start, so any new word there counts, bar one such as "Fittingly,"."""
        first = text.split(maxsplit=1)[0]
        return not is_chinese(first) and not first.endswith(("ly,", "!")) and not _topics(first) <= self._known_topics

    def _cover(self, topics: set[str]) -> list[int]:
        """The passage that has most of the topics, then any that adds to it, as in a comparison."""
        cited: list[int] = []
        offers = [_topics(text) & topics for text in self._texts]
        while any(offers):
            best = max(range(len(offers)), key=lambda index: len(offers[index]))
            if cited and len(offers[best] - self._question) < 2 and not _figures(" ".join(offers[best])):
                break
            cited.append(best)
            offers = [offer - offers[best] for offer in offers]
        return cited

    def _sides(self) -> list[str]:
        """The articles that the question names, unless one passage speaks of them all and so can compare them."""
        names = {passage.title: _topics(passage.title.partition(" (")[0]) for passage in self._knowledge}
        asked = {title: name & self._question for title, name in names.items()}
        named = {title: part for title, part in asked.items() if part and 2 * len(part) >= len(names[title])}
        both = set().union(*named.values())
        is_compared = any(both <= _topics(text) and compares(text) for text in self._texts)
        return [] if is_compared or both in named.values() else list(named)

    def _state(self, title: str, wanted: set[str]) -> Sentence:
        """The sentence of an article that says most of what is wanted. A figure counts double."""
        options = [
            Sentence(text, [index])
            for index, passage in enumerate(self._knowledge)
            if passage.title == title
            for text in sentences(passage.text) or [passage.title]
        ]
        name = _topics(title)
        best = max(options, key=lambda one: len(_topics(one.text) & wanted) + 2 * bool(_figures(one.text)))
        return best if name & _topics(best.text) else best._replace(text=f"{title}: {best.text}")

    def _quote(self, answer: str, said: Sequence[str]) -> Sentence | None:
        """The sentence that holds the answer or, where there is no short answer, one of the best passage."""
        passages = self._knowledge if answer else self._knowledge[:1]
        options = [
            Sentence(text, [index])
            for index, passage in enumerate(passages)
            for text in sentences(passage.text)
            if (not answer or contains(text, [answer])) and not _repeats(text, said)
        ]
        return max(options, key=lambda option: len(_topics(option.text) & self._question), default=None)


def copied_spans(sentence: str, passage: str) -> list[tuple[int, int]]:
    """Where the passage has the sentence's runs of words. Stop words, or one Chinese character, match by chance."""
    written = [word.lower() for word in _WORD.findall(sentence)]
    found = list(_WORD.finditer(passage))
    source = [word[0].lower() for word in found]
    spans: list[tuple[int, int]] = []
    while True:  # Longest first, in any order: a reply often turns its source around.
        at, start, size = SequenceMatcher(None, written, source, autojunk=False).find_longest_match()
        if not size:
            return sorted(spans)
        if not STOP_WORDS.issuperset(source[start : start + size]) and (size > 1 or not is_chinese(source[start])):
            spans.append((found[start].start(), found[start + size - 1].end()))
        written[at : at + size], source[start : start + size] = ["<used>"] * size, ["<taken>"] * size


def _topics(text: str) -> set[str]:
    return set(stems(" ".join(word for word in content_words(text) if word not in _FILLER)))


def _names(text: str) -> list[str]:
    """Words with a capital or a digit, apart from one that merely starts a sentence."""
    return [
        word
        for sentence in sentences(text)
        for position, word in enumerate(_WORD.findall(sentence))
        if word[0].isdigit() or (word != "I" and any(map(str.isupper, word if position else word[1:])))
    ]


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def _figures(text: str) -> set[str]:
    return _numbers(text) | (_NUMBER_WORDS & set(words(text)))


def _stutters(text: str, evidence: str) -> bool:
    """Whether it says a pair of words twice, as in "Luke Skywalker was Luke Skywalker", where its source does not."""

    def doubled(sentence: str) -> set[tuple[str, str]]:
        pairs = Counter(pair for pair in pairwise(words(sentence)) if STOP_WORDS.isdisjoint(pair))
        return {pair for pair, count in pairs.items() if count > 1}

    return not is_chinese(text) and bool(doubled(text).difference(*map(doubled, sentences(evidence))))


def _repeats(text: str, said: Sequence[str]) -> bool:
    topics = _topics(text)
    return bool(topics) and any(len(topics & _topics(before)) >= REPEATED_SHARE * len(topics) for before in said)
