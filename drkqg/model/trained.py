"""The paper's two modules, as a model that the pipeline can use."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, takewhile

import numpy as np

from drkqg import cues
from drkqg.dialogue import Passage, Turn
from drkqg.model.config import MODULES, ModelConfig, ModuleName
from drkqg.model.decoding import Decoding, Token
from drkqg.model.engine import Engine
from drkqg.model.hub import fetch
from drkqg.model.interface import Query, Reply
from drkqg.model.paper_layout import paper_prompt
from drkqg.model.prompts import (
    DIVIDER,
    NO_SHORT_ANSWER,
    UNANSWERABLE,
    Prompt,
    knowledge_texts,
    query_prompt,
    response_prompt,
)
from drkqg.model.tokens import END, AnySpelling, Vocabulary
from drkqg.text import UNSPACED, contains, sentences

QUERY_TOKENS = 48
ANSWER_TOKENS = 40
REPLY_TOKENS = 112
REPLY_SENTENCES = 2
SURELY_SMALL_TALK = 0.99

_UNFINISHED_WORD = re.compile(rf"[^ 。！？{UNSPACED}]*$")


class TrainedModel:
    def __init__(self, config: ModelConfig, engines: Mapping[ModuleName, Engine], version: str) -> None:
        self.config = config
        self.engines = engines
        self.version = version
        self.languages = config.languages
        vocabulary = cache(Vocabulary)
        self._vocabularies = {module: vocabulary(fetch(config.backbone_of(module))) for module in MODULES}

    def write_query(self, message: str, history: Sequence[Turn], *, force_search: bool = False) -> Query:
        if cues.only_asks_for_more(message) and (title := _last_cited_title(history)):
            return Query(f"more about {title}")

        vocabulary = self._vocabularies["query"]
        if lengths := self.config.paper_layout:
            prompt, most = paper_prompt(vocabulary, lengths, message, history, None), lengths.query
        else:
            prompt, most = query_prompt(vocabulary, message, history), QUERY_TOKENS
        decoding = Decoding(self.engines["query"], prompt, refusal=[END])
        must_search = force_search or cues.requests_a_subject(message)
        skips = decoding.chance_of_refusal > self.config.skip_search_above and not must_search
        opens = not any(turn.query for turn in history)
        if skips and opens and decoding.chance_of_refusal < SURELY_SMALL_TALK and cues.may_be_a_topic(message):
            return Query(message)  # With nothing yet to react to, a few bare words are a subject.
        tokens = list(decoding.tokens(1 if skips else most))
        text = "" if skips else prompt.spelling.decode([token.id for token in tokens]) or message
        return Query(text, _attention_by_turn(prompt, tokens))

    def write_reply(
        self, message: str, history: Sequence[Turn], query: str, knowledge: Sequence[Passage]
    ) -> Reply | None:
        vocabulary, engine = self._vocabularies["response"], self.engines["response"]
        if lengths := self.config.paper_layout:  # Such a model never declines, and gives no short answer.
            prompt = paper_prompt(vocabulary, lengths, message, history, knowledge)
            written = Decoding(engine, prompt, refusal=[END]).tokens(lengths.response)
            return Reply(_whole_sentences((token.id for token in written), prompt.spelling))

        prompt = response_prompt(vocabulary, message, history, query, knowledge)
        decoding = Decoding(engine, prompt, refusal=vocabulary.encode(UNANSWERABLE)[:2])
        tokens = (token.id for token in decoding.tokens(REPLY_TOKENS))
        if not query:
            return Reply(_whole_sentences(tokens, prompt.spelling))
        if decoding.chance_of_refusal > self.config.decline_above:
            return None
        (divider,) = vocabulary.encode(DIVIDER)
        answer = prompt.spelling.decode(list(takewhile(divider.__ne__, islice(tokens, ANSWER_TOKENS))))
        is_span = answer not in (NO_SHORT_ANSWER, "yes", "no")
        best = " ".join(knowledge_texts(knowledge[:1]))
        limit = self.config.decline_elsewhere_above if is_span else self.config.decline_open_above
        if decoding.chance_of_refusal > limit and not (is_span and contains(best, [answer])):
            return None
        return Reply(_whole_sentences(tokens, prompt.spelling), answer if is_span else "")


def _last_cited_title(history: Sequence[Turn]) -> str:
    return next((turn.knowledge[turn.citations[0].passage].title for turn in reversed(history) if turn.citations), "")


def _whole_sentences(tokens: Iterator[int], spelling: AnySpelling) -> Iterator[str]:
    """Each sentence as soon as the next has begun. One that runs out of tokens is dropped."""
    written: list[int] = []
    given = 0
    for token in tokens:
        written.append(token)
        text = spelling.decode(written)
        # The next sentence's first word must be whole: it tells "in the U.S. He" from "the U.S. Head of State".
        ready = sentences(text) if token == END else sentences(_UNFINISHED_WORD.sub("", text))[:-1]
        yield from ready[given:REPLY_SENTENCES]
        given = max(given, len(ready))
        if given >= REPLY_SENTENCES:
            return


def _attention_by_turn(prompt: Prompt, tokens: Sequence[Token]) -> list[float]:
    # The closing token is left out: heads with nothing to look at rest there.
    attention = np.mean([token.attention[:-1] for token in tokens], axis=0)
    shares = np.bincount(prompt.ages[:-1], weights=attention)[::-1]
    return [round(float(share), 3) for share in shares / shares.sum()]
