"""Text to tokens and back, without losing the words that the vocabulary cannot spell.

Such a word (Dvořák, 白鷺, µm) is shown to the model as a plain-letter stand-in, which it copies like any other name. In
what the model writes, the stand-in turns back into the word as it was written.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from anyascii import anyascii
from tokenizers import Tokenizer

PAD, END = 0, 1  # T5 also starts decoding from PAD.

_WORD = re.compile(r"\w+")
_EMOJI = re.compile("[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff\ud800-\udfff]")
_DISTINCTIVE_LENGTH = 5  # A stand-in this long that is also in the text is the same name, typed without accents.


class Vocabulary:
    def __init__(self, backbone: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(backbone / "tokenizer.json"))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self.spells = lru_cache(maxsize=20_000)(self._spells)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(" ".join(text.split()), add_special_tokens=False).ids

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(list(tokens)).strip()

    def _spells(self, character: str) -> bool:
        if character.isspace():
            return True
        # An ellipsis may come back as three dots, but a letter must come back as itself.
        punctuation = unicodedata.category(character).startswith("P")
        expected = unicodedata.normalize("NFKC", character) if punctuation else character
        return self.decode(self.encode(f"a{character}a")) == f"a{expected}a"


class Spelling:
    """The stand-ins for the texts of one prompt."""

    def __init__(self, vocabulary: Vocabulary, texts: Iterable[str]) -> None:
        self._vocabulary = vocabulary
        self._stand_ins: dict[str, str] = {}
        self._originals: dict[str, str] = {}
        text = _EMOJI.sub(" ", " ".join(texts))
        unknown = {character for character in set(text) if not vocabulary.spells(character)}
        self._unit = re.compile(rf"[\w{re.escape(''.join(unknown))}]+")
        units = dict.fromkeys(self._unit.findall(text)) if unknown else {}
        plain = {unit.lower() for unit in units}
        for unit in units:
            if not unknown.isdisjoint(unit):
                self._add(unit, plain)

    def _add(self, word: str, plain: set[str]) -> None:
        stand_in = re.sub("[^A-Za-z0-9]", "", anyascii(word))
        while self._is_ambiguous(stand_in, plain):
            stand_in += "q"
        self._stand_ins[word] = stand_in
        self._originals[stand_in.lower()] = word

    def _is_ambiguous(self, stand_in: str, plain: set[str]) -> bool:
        """Whether the model might write it and mean something else."""
        if stand_in.lower() in self._originals or len(stand_in) < 2 or stand_in.isdigit():
            return True
        if len(stand_in) >= _DISTINCTIVE_LENGTH:
            return False
        return stand_in.lower() in plain or len(self._vocabulary.encode(stand_in.lower())) == 1

    def encode(self, text: str) -> list[int]:
        text = _EMOJI.sub(" ", text)
        if self._stand_ins:
            text = self._unit.sub(lambda unit: self._stand_ins.get(unit[0], unit[0]), text)
        return self._vocabulary.encode(text)

    def decode(self, tokens: Sequence[int]) -> str:
        return _WORD.sub(lambda word: self._originals.get(word[0].lower(), word[0]), self._vocabulary.decode(tokens))
