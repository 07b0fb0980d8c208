"""Text back from BERT's word pieces, which forget spaces and capitals and know no curly quote.

Each piece is written as the prompt has it, so that what the model copies comes back as it was. Elsewhere a space goes
only between two words in a script that has spaces.
"""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from drkqg.text import UNSPACED

if TYPE_CHECKING:
    from drkqg.model.tokens import Vocabulary

CONTINUATION = "##"

_NEEDS_SPACE = re.compile(rf"(?:[^\W{UNSPACED}]|[,;!?])[^\W{UNSPACED}]|\.[A-Z]")


class WordPieceSpelling:
    def __init__(self, vocabulary: "Vocabulary", texts: Iterable[str]) -> None:
        self._vocabulary = vocabulary
        self._texts = list(texts)
        self._surfaces: dict[tuple[int, ...], str] = {}  # By a token, and by a token with the one before it.

    def encode(self, text: str) -> list[int]:
        return self._vocabulary.encode(text)

    def decode(self, tokens: Sequence[int]) -> str:
        while self._texts:  # Not before it is needed: training never decodes.
            self._note(" ".join(self._texts.pop().split()))
        text, before = "", -1
        for token in tokens:
            text += self._surfaces.get((before, token)) or self._guess(text, token)
            before = token
        return text.strip()

    def _note(self, text: str) -> None:
        before, done = -1, 0
        for token, (start, end) in self._vocabulary.spans(text):
            self._surfaces[before, token], self._surfaces[token,] = text[done:end], text[start:end]
            before, done = token, end

    def _guess(self, text: str, token: int) -> str:
        piece = self._vocabulary.piece(token)
        word = self._surfaces.get((token,), piece.removeprefix(CONTINUATION))
        apart = not piece.startswith(CONTINUATION) and _NEEDS_SPACE.match(text[-1:] + word[:1])
        return f" {word}" if apart else word
