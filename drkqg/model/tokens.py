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
from tokenizers import BertWordPieceTokenizer, Tokenizer, models, pre_tokenizers

from drkqg.errors import DrkqgError
from drkqg.model.wordpiece import WordPieceSpelling

PAD, END = 0, 1  # T5's numbers, which every other backbone's are swapped to match. Decoding starts from PAD.

_WORD = re.compile(r"\w+")
_EMOJI = re.compile("[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff\ud800-\udfff]")
_DISTINCTIVE_LENGTH = 5  # A stand-in this long that is also in the text is the same name, typed without accents.


class Vocabulary:
    def __init__(self, backbone: Path) -> None:
        self._tokenizer = _load_tokenizer(backbone)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        *opening, end = self._tokenizer.encode("").ids
        self._special = {
            n: token.content for n, token in self._tokenizer.get_added_tokens_decoder().items() if token.special
        }
        pad = next((n for n, name in self._special.items() if name.lower() in ("<pad>", "[pad]")), PAD)
        swapped = zip(sorted({pad, end} - {PAD, END}), sorted({PAD, END} - {pad, end}), strict=True)
        self._theirs = {PAD: pad, END: end} | dict(swapped)
        self._ours = {theirs: ours for ours, theirs in self._theirs.items()}
        self.opening = self._from_backbone(opening)  # What the backbone's inputs begin with: nothing, for T5.
        self._tokenizer.encode_special_tokens = bool(opening)  # "[SEP]" in a message is text. T5 cannot spell its own.
        self.spells = lru_cache(maxsize=20_000)(self._spells)

    def spelling(self, texts: Iterable[str]) -> "AnySpelling":
        """What encodes the texts of one prompt, and decodes what is written about them."""
        return (WordPieceSpelling if isinstance(self._tokenizer.model, models.WordPiece) else Spelling)(self, texts)

    def encode(self, text: str) -> list[int]:
        return self._from_backbone(self._tokenizer.encode(" ".join(text.split()), add_special_tokens=False).ids)

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(self.to_backbone(tokens)).strip()

    def spans(self, text: str) -> list[tuple[int, tuple[int, int]]]:
        """Each token, with its start and end in the text."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        return list(zip(self._from_backbone(encoding.ids), encoding.offsets, strict=True))

    def piece(self, token: int) -> str:
        (theirs,) = self.to_backbone([token])
        return "" if theirs in self._special else self._tokenizer.id_to_token(theirs) or ""

    def to_backbone(self, tokens: Iterable[int]) -> list[int]:
        return [self._theirs.get(token, token) for token in tokens]

    def _from_backbone(self, tokens: Iterable[int]) -> list[int]:
        return [self._ours.get(token, token) for token in tokens]

    def _spells(self, character: str) -> bool:
        if character.isspace():
            return True
        # An ellipsis may come back as three dots, but a letter must come back as itself.
        punctuation = unicodedata.category(character).startswith("P")
        expected = unicodedata.normalize("NFKC", character) if punctuation else character
        return self.decode(self.encode(f"a{character}a")) == f"a{expected}a"


def _load_tokenizer(backbone: Path) -> Tokenizer:
    if (backbone / "tokenizer.json").is_file():
        tokenizer = Tokenizer.from_file(str(backbone / "tokenizer.json"))
    elif (backbone / "vocab.txt").is_file():  # All that CPT has.
        tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(backbone / "vocab.txt"), lowercase=True).to_str())
    else:
        raise DrkqgError(f"{backbone} is not a backbone: it has neither a tokenizer.json nor a vocab.txt.")
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        tokenizer.pre_tokenizer.add_prefix_space = True  # A word is then the same token wherever it stands.
    elif isinstance(tokenizer.model, models.WordPiece) and tokenizer.token_to_id("A") is None:
        tokenizer.normalizer.lowercase = True  # The Chinese BERT keeps capitals, and has no token for any of them.
    return tokenizer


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
        only_accents = "LATIN" in unicodedata.name(word[0], "")  # Dvořák may replace Dvorak, but דָּוִד not David.
        while self._is_ambiguous(stand_in, plain) or (stand_in.lower() in plain and not only_accents):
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


AnySpelling = Spelling | WordPieceSpelling
