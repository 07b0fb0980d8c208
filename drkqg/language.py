"""Tells whether a message is plainly in a language other than a model's. In doubt, it is not."""

import re
from collections.abc import Collection
from functools import cache

from anyascii import anyascii
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from drkqg.text import STOP_WORDS, words

# How far, in log likelihood, another language has to lead. Without a question mark, it may be a name or a title.
QUESTION_LEAD = 20
REMARK_LEAD = 40

_ENGLISH = {word for word in STOP_WORDS if len(word) > 2} - {"was", "will", "her", "has", "have", "over", "all", "are"}
_LATIN = re.compile(r"[a-z\u00df-\u024f\u1e00-\u1eff]", re.IGNORECASE)
_CHINESE = re.compile(r"[^\u3040-\u30ff\u3400-\u9fff]*[\u3400-\u9fff][^\u3040-\u30ff]*")  # Han, and no kana.


def is_foreign(message: str, languages: Collection[str]) -> bool:
    """`languages` are ISO 639-1 codes. None at all means that the model is not limited."""
    said = words(message)
    if not languages or sum(map(str.isalpha, message)) < 2:
        return False
    if ("en" in languages and not _ENGLISH.isdisjoint(said)) or ("zh" in languages and _CHINESE.fullmatch(message)):
        return False
    if not _LATIN.search(message):
        return _identifier().classify(message)[0] not in languages
    if len(said) < 3:
        return False
    likelihoods = dict(_identifier().rank(message))
    lead = max(likelihoods.values()) - max(likelihoods.get(language, float("-inf")) for language in languages)
    return lead > (QUESTION_LEAD if "?" in anyascii(message) else REMARK_LEAD)


@cache  # It takes half a second to load, and most messages never need it.
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE)
