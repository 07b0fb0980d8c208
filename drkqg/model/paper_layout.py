"""The paper's own layout: no instructions, no short answer, and one context X for both modules."""

from collections.abc import Sequence

from drkqg.dialogue import Passage, Turn
from drkqg.model.config import Lengths
from drkqg.model.prompts import MOST_TURNS, Prompt, knowledge_texts
from drkqg.model.tokens import END, Vocabulary


def paper_prompt(
    vocabulary: Vocabulary, lengths: Lengths, message: str, history: Sequence[Turn], passages: Sequence[Passage] | None
) -> Prompt:
    """X (equation 1) if `passages` is None, and otherwise K and [K; X] (equations 5 and 6).

    X keeps its latest tokens and K its first. END closes each message, query and reply, even an empty one.
    """
    turns = [[message], *([turn.user, turn.query or "", turn.response or ""] for turn in history[::-1][:MOST_TURNS])]
    texts = knowledge_texts(passages or [])
    spelling = vocabulary.spelling([*texts, *(text for turn in turns for text in turn)])
    opening = vocabulary.opening

    aged: list[tuple[int, int]] = []
    room = lengths.context - len(opening)
    for age, turn in enumerate(turns):
        if len(aged) < room:
            aged[:0] = [(token, age) for text in turn for token in (*spelling.encode(text), END)]
    context, ages = map(list, zip(*aged[-room:], strict=True))

    knowledge = [*(opening + spelling.encode(" ".join(texts)))[: lengths.knowledge - 1], END]
    front = opening if passages is None else knowledge
    return Prompt(front + context, [ages[0]] * len(front) + ages, knowledge, spelling)
