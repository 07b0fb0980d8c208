"""One turn: query, search, reply, check. This is the only place where the model and retrieval meet."""

import copy
import time
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from drkqg import cues, voice
from drkqg.dialogue import Citation, Passage, Turn, check_message
from drkqg.fixed_replies import fixed_reply
from drkqg.grounding import Grounds, Sentence, copied_spans
from drkqg.model.loading import load_model
from drkqg.retrieval.retriever import Retrieval, open_retriever
from drkqg.retrieval.source import Source
from drkqg.text import joined

MOST_PASSAGES = 3
SCORE_MARGIN = 6.0  # A passage this far below the best, in the reranker's logits, only distracts.
REMEMBERED_TURNS = 16

Sources = str | PathLike[str] | Source | Sequence[str | Source] | None


class Pipeline:
    """Answers messages. It keeps no conversation, so one pipeline serves any number of them, from any thread."""

    def __init__(
        self,
        source: Sources = None,
        model: str | None = None,
        *,
        data_dir: str | Path = "drkqg-data",
        device_map: str = "auto",
        eight_bit: bool = False,
        plain: bool = False,
    ) -> None:
        self._data_dir = Path(data_dir)
        self.retriever = open_retriever(_as_list(source), self._data_dir)
        cache = None if plain else self._data_dir / "fast"
        self.model = load_model(model, device_map=device_map, eight_bit=eight_bit, cache=cache)
        self.model_version = self.model.version

    def with_source(self, source: Sources) -> "Pipeline":
        """A pipeline that shares this one's loaded model."""
        other = copy.copy(self)
        other.retriever = open_retriever(_as_list(source), self._data_dir)
        return other

    def reply(self, message: str, history: Sequence[Turn] = (), **options: Any) -> Turn:
        """The finished turn. It takes the options of `stream`."""
        return deque(self.stream(message, history, **options), maxlen=1)[0]

    def write_query(self, message: str, history: Sequence[Turn] = (), *, force_search: bool = False) -> Turn:
        check_message(message)
        turn = Turn(user=message)
        with _timed(turn, "query"):
            query = self.model.write_query(message.strip(), history, force_search=force_search)
        turn.query, turn.attention = query.text, list(query.attention)
        return turn

    def stream(
        self,
        message: str,
        history: Sequence[Turn] = (),
        *,
        query: str | None = None,
        force_search: bool = False,
        only: Collection[str] | None = None,
        extra: Sequence[Source] = (),
        knowledge: Sequence[Passage] | None = None,
    ) -> Iterator[Turn]:
        """The turn so far: after the query, the search and each sentence. The last alone has a status.

        A given `query` replaces the model's ("" skips the search), and given `knowledge` replaces the search.
        The search covers `only` some of the sources, or all, and any `extra` ones.
        """
        check_message(message)
        sources = [*(self.retriever.names if only is None else only), *(source.name for source in extra)]
        if not (query or force_search or knowledge) and (fixed := fixed_reply(message, self.model.languages, sources)):
            seconds = dict.fromkeys(("query", "retrieval", "response"), 0.0)
            yield Turn(user=message, query="", response=fixed, status="chat", seconds=seconds)
            return

        if query is None:
            turn = self.write_query(message, history, force_search=force_search or bool(knowledge))
        else:
            if query.strip():
                check_message(query)
            turn = Turn(user=message, query=query.strip(), seconds={"query": 0.0})
        yield turn.model_copy(deep=True)

        recent = history[-REMEMBERED_TURNS:]
        with _timed(turn, "retrieval"):
            if knowledge is not None:
                turn.knowledge = list(knowledge)
            elif turn.query:
                read = [passage for earlier in reversed(recent) for passage in _used(earlier)]
                found = self.retriever.retrieve(turn.query, recent=read, only=only, extra=extra)
                wants_more = cues.asks_for_more(turn.query) or cues.asks_for_more(message)
                turn.knowledge = _choose(found, turn.query, told=read if wants_more else [])
                turn.failures, turn.notice = found.failures, found.notice
        yield turn.model_copy(deep=True)

        sentences = self._answer(turn, recent) if turn.query else self._chat(turn, recent)
        while True:
            with _timed(turn, "response"):
                if (sentence := next(sentences, None)) is None:
                    break
                _append(turn, sentence)
            yield turn.model_copy(deep=True)
        _conclude(turn, history)
        yield turn

    def _answer(self, turn: Turn, history: Sequence[Turn]) -> Iterator[Sentence]:
        query = turn.query or ""
        if turn.knowledge and (reply := self.model.write_reply(turn.user, history, query, turn.knowledge)):
            # A question that is asked again gets its answer again.
            said = [] if "?" in turn.user else [earlier.response or "" for earlier in history]
            yield from Grounds.of(turn, history).check(reply, said)

    def _chat(self, turn: Turn, history: Sequence[Turn]) -> Iterator[Sentence]:
        reply = self.model.write_reply(turn.user, history, "", [])
        grounds = Grounds.of(turn, history)
        said = " ".join(earlier.response or "" for earlier in history[-3:])
        for text in reply.sentences if reply else ():
            if voice.claims_human_life(text):
                yield Sentence(voice.NO_HUMAN_LIFE, [])
                return
            if not grounds.invents(text) and text not in said:
                said += text
                yield Sentence(text, [])


def _as_list(source: Any) -> Sequence[str | Source] | None:
    return source if source is None or isinstance(source, list | tuple) else [source]


def _used(turn: Turn) -> list[Passage]:
    """The passages that the reply rested on, or all that were read if it cited none and was no apology."""
    if turn.status == "not_found":
        return []
    return [turn.knowledge[citation.passage] for citation in turn.citations] or turn.knowledge


def _choose(found: Retrieval, query: str, told: Sequence[Passage]) -> list[Passage]:
    scored = zip(found.passages, found.scores, strict=True)
    fresh = [(passage, score) for passage, score in scored if not any(old.text in passage.text for old in told)]
    if told:  # More on a subject comes first from its own article.
        fresh.sort(key=lambda pair: not query.endswith(pair[0].title))
    return [passage for passage, score in fresh[:MOST_PASSAGES] if score > fresh[0][1] - SCORE_MARGIN]


def _append(turn: Turn, sentence: Sentence) -> None:
    turn.response = joined([turn.response or "", sentence.text])
    start, end = len(turn.response) - len(sentence.text), len(turn.response)
    for index in sentence.passages:
        copied = copied_spans(sentence.text, turn.knowledge[index].text)
        turn.citations.append(Citation(start=start, end=end, passage=index, copied=copied))


def _conclude(turn: Turn, history: Sequence[Turn]) -> None:
    if not turn.query:
        turn.status, turn.response = "chat", turn.response or voice.carry_on(turn.user, history)
    elif turn.response:
        turn.status = "answered"
    elif cues.asks_about_the_bots_life(turn.user):
        turn.status, turn.response = "chat", voice.NO_HUMAN_LIFE
    elif turn.failures:  # The answer may well be in the source that failed.
        turn.status, turn.response = "source_error", voice.source_error(turn.failures)
    else:
        turn.status, turn.response = "not_found", voice.not_found(turn.user, turn.knowledge, history)


@contextmanager
def _timed(turn: Turn, stage: str) -> Iterator[None]:
    start = time.perf_counter()
    yield
    turn.seconds[stage] = round(turn.seconds.get(stage, 0.0) + time.perf_counter() - start, 4)
