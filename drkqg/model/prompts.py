"""What each module reads and writes, laid out the same way in training and in use."""

from collections.abc import Sequence
from dataclasses import dataclass

from drkqg.dialogue import Passage, Turn
from drkqg.model.tokens import END, AnySpelling, Vocabulary

DIALOGUE_TOKENS = 192  # For the message and whole turns before it.
OLDER_QUERY_TOKENS = 64  # For the queries of the turns before those, so that an old subject can be returned to.
MOST_TURNS = 16
MESSAGE_TOKENS = 128
UTTERANCE_TOKENS = 64
LAST_REPLY_TOKENS = 32
KNOWLEDGE_TOKENS = 352

# The response module writes a short answer, the divider, then the reply. The backbone already knows how to pick a
# short answer, and knows this word for none.
UNANSWERABLE = "unanswerable"
NO_SHORT_ANSWER = "*"
DIVIDER = "|"
NOT_FOUND = "I couldn't find that in my sources."


@dataclass(frozen=True)
class Prompt:
    context: list[int]
    ages: list[int]  # For each token of the context, how many turns ago it was said.
    knowledge: list[int]
    spelling: AnySpelling


def query_prompt(vocabulary: Vocabulary, message: str, history: Sequence[Turn]) -> Prompt:
    """X = (utterance 1; query 1; ...; utterance n), from the latest turn backwards for as long as it fits."""
    turns = history[-MOST_TURNS:][::-1]
    said = [text for turn in turns for text in (turn.user, turn.query, turn.response) if text]
    spelling = vocabulary.spelling([message, *said])
    parts = [_labelled(spelling, "User:", message, MESSAGE_TOKENS) + spelling.encode("Search:") + [END]]

    room = DIALOGUE_TOKENS - len(parts[0])
    for turn in turns:
        fields = ("User:", turn.user), ("Search:", turn.query), ("Bot:", _reply_of(turn))
        whole = [token for label, text in fields for token in _labelled(spelling, label, text, UTTERANCE_TOKENS)]
        if len(whole) > room and len(parts) > 1:  # The last turn is always read.
            break
        parts.append(whole)
        room -= len(whole)

    room = OLDER_QUERY_TOKENS
    for turn in turns[len(parts) - 1 :]:
        query = _labelled(spelling, "Search:", turn.user if turn.query is None else turn.query, UTTERANCE_TOKENS)
        room -= len(query)
        if room < 0:
            break
        parts.append(query)

    parts[-1] = vocabulary.opening + parts[-1]
    aged = [(token, age) for age, part in reversed(list(enumerate(parts))) for token in part]
    return Prompt([token for token, _ in aged], [age for _, age in aged], [END], spelling)


def response_prompt(
    vocabulary: Vocabulary, message: str, history: Sequence[Turn], query: str, passages: Sequence[Passage]
) -> Prompt:
    """K, and [K; X] with the last reply, the message and the query as X."""
    last_reply = _reply_of(history[-1]) if history else ""
    texts = knowledge_texts(passages)
    spelling = vocabulary.spelling([*texts, message, query, last_reply])
    knowledge = vocabulary.opening + spelling.encode(" ".join(texts))[:KNOWLEDGE_TOKENS]
    context = knowledge + _labelled(spelling, "Bot:", last_reply, LAST_REPLY_TOKENS)
    context += _labelled(spelling, "User:", message, UTTERANCE_TOKENS)
    if query:
        context += _labelled(spelling, f'Answer from the text, or say "{UNANSWERABLE}":', query, UTTERANCE_TOKENS)
    else:
        context += spelling.encode("Bot:")
    context.append(END)
    return Prompt(context, [0] * len(context), [*knowledge, END], spelling)


def knowledge_texts(passages: Sequence[Passage]) -> list[str]:
    return [f"{passage.title}: {passage.text}" if passage.title else passage.text for passage in passages]


def _reply_of(turn: Turn) -> str:
    """An apology names the closest article, which the next "he" or "it" does not mean."""
    return NOT_FOUND if turn.status in ("not_found", "source_error") else turn.response or ""


def _labelled(spelling: AnySpelling, label: str, text: str | None, most: int) -> list[int]:
    """A text that is too long loses its middle: the subject tends to come first and the question last."""
    if not text:
        return []
    tokens = spelling.encode(text)
    if len(tokens) > most:
        tokens = tokens[: most // 2] + tokens[-most // 2 :]
    return spelling.encode(label) + tokens
