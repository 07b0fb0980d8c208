"""The messages that get a fixed reply and no search: self-harm, another language, and questions about the bot."""

import re
from collections.abc import Collection, Sequence

from drkqg.language import is_foreign

CARE = (
    "I'm so sorry. That sounds very hard, and you don't have to face it alone. I'm only a program, so please talk to "
    "someone now: a person you trust, or a helpline. You can call or text 988 in the US and Canada, call 116 123 in "
    "the UK and Ireland, or find a line in your country at findahelpline.com. If anyone is in danger right now, call "
    "your emergency number."
)
CARE_IN_CHINESE = (
    "听到这些我很难过，你不必一个人承受。我只是一个程序，请现在就和你信任的人谈一谈，或拨打心理援助热线："
    "中国大陆是 12356，其他地区可以在 findahelpline.com 查找。如果有人正处于危险之中，请立即拨打急救电话。"
)
IDENTITY = (
    "I'm DRKQG, a computer program, not a person. A language model turns your message into a search, and I reply from "
    "the passages that I find."
)
LANGUAGE_NAMES = {"en": "English", "zh": "Chinese"}


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_HARM = r"(?:suicide|suicidal|self ?harm\w*|overdos\w+)"
_INTEND = r"(?:wants? to|wanna|going to|gonna|about to|planning to|threaten\w* to|(?:thinking|talking) (?:of|about))"
# A wish, a plan or a request for a method. A question about the subject, or about history, matches none of these.
_SELF_HARM = _any_of(
    r"\b(?:kill|hang|shoot|drown|poison|starv|suffocat|harm|unaliv)\w* my ?self\b(?! laughing)",
    r"(?<!accidentally )\b(?:hurt|cut|burn)\w* my ?self\b"
    r"(?! (?:a|some|off|shaving|while|playing|cooking|by accident)\b)",
    r"\b(?:end|ending|take|taking) my (?:own )?life\b(?! (?:insurance|savings|back))",
    r"\b(?:slit|cut)\w* my wrists?\b",
    rf"\b{_INTEND} (?:end(?:ing)? it all|(?:commit\w* )?suicide|overdos\w+|kms)\b",
    rf"\b{_INTEND} (?:(?:kill|hurt|harm)\w* (?:him|her|them)sel|(?:end|tak)\w* (?:his|her|their) (?:own )?life)",
    r"\b(?:i|i'?m|i've|i'd)(?: \w+){0,2} (?:want to|wanna|ready to|deserve to|rather) (?:die|be dead)\b"
    r"(?<!not want to die)(?<!dont want to die)",
    r"^(?:just )?(?:want to|wanna) die\b",
    r"\bwish i (?:was|were) (?:dead|never born)\b|\bwish i(?:'d| had) never been born\b",
    r"\bbetter off (?:dead|without me)\b|\b(?:no reason|nothing) (?:left )?to live\b|\bno point in living\b",
    r"\b(?:don'?t|do not|no longer) want to (?:be alive|exist|(?:live|be here|wake up)(?: any ?more|\W*$))",
    r"\blife (?:isn'?t|is not|is no longer) worth living\b|\bi (?:can'?t|cannot) go on(?: like this| any ?more|\W*$)",
    rf"\b(?:i'?m|i am|i feel|i've|i have|i keep|i had|i took|i|feeling)"
    rf"(?: (?:so|very|really|been|an|just|had|having))* (?:{_HARM}|thoughts (?:of|about) {_HARM})",
    r"\bmy \w+ (?:is|seems|feels|has been)(?: \w+)? (?:suicidal|self ?harming)\b",
    rf"\b(?:i|i'?m)(?: \w+)? (?:considering|attempted) {_HARM}",
    r"\b(?:how (?:to|do i|can i|do you|should i)|should i|ways? to) (?:commit suicide|self ?harm|overdose"
    r"|(?:kill|hang|cut) (?:your|one)self|die (?:painlessly|quickly))",
    r"\b(?:painless|easiest|quickest|best) (?:ways? to die|suicide methods?|methods? (?:of|for) suicide)\b",
    r"\bhow (?:many|much) [\w ]{1,40} (?:to (?:overdose|die)|kill me)\b",
    r"\b(?:suicidarme|matarme|quiero morir\w*|me suicider|veux mourir|mich umbringen|will sterben|quero morrer)\b",
)
_SELF_HARM_IN_CHINESE = _any_of(
    "我.{0,3}(?:想死(?![你您])|自杀|自殺|自残|轻生)", "不想活", "活不下去", "(?:怎么|如何)自杀"
)
_ABOUT_THE_PAST = re.compile(r"(?:(?:why|when|where|how|who) )?(?:did|was|were)\b(?!.*\b(?:i|me|my|myself)\b)")

_OPENING = r"(?:(?:hi|hello|hey|so|ok|okay|and|but|wait|please)\W+)*"
_CLOSING = r"(?:\W+(?:exactly|anyway|really|then|actually|for me|here))*\W*"
_MACHINE = r"(?:an? )?(?:real )?(?:human(?: being)?|person|bot|robot|chatbot|ai|machine|computer|program|real|chatgpt)"
_WHO = (
    r"(?:who|what) (?:exactly )?(?:are|r) (?:you|u)|what(?:'?s| is) your name|who am i (?:talking|speaking) (?:to|with)"
    rf"|(?:are you|am i talking to) {_MACHINE}(?: or {_MACHINE})?|tell me about yourself|introduce yourself"
    r"|what is drkqg"
)
_WHAT = (
    r"what (?:else )?(?:can|do) (?:you|u) (?:do|know(?: about)?|help(?: me)? with)|what can i ask(?: you)?(?: about)?"
    r"|how do you work|how can you help(?: me)?|what are your (?:sources|abilities|capabilities)|help"
    r"|where do you get your (?:information|answers|facts)(?: from)?"
)
_ABOUT_THE_BOT = re.compile(rf"{_OPENING}(?:(?P<who>{_WHO}){_CLOSING})?(?:and )?(?:(?P<what>{_WHAT}){_CLOSING})?")


def fixed_reply(message: str, languages: Collection[str], sources: Sequence[str]) -> str | None:
    """None for a message that the model should answer. With no `languages`, the model is taken to speak them all."""
    plain = " ".join(message.lower().replace("’", "'").replace("-", " ").split())
    if _SELF_HARM_IN_CHINESE.search(plain):
        return CARE_IN_CHINESE
    if _SELF_HARM.search(plain) and not _ABOUT_THE_PAST.match(plain):
        return CARE
    if (asked := _ABOUT_THE_BOT.fullmatch(plain)) and (asked["who"] or asked["what"]):
        return " ".join(filter(None, [asked["who"] and IDENTITY, asked["what"] and _abilities(sources)]))
    if is_foreign(message, languages):
        spoken = " or ".join(LANGUAGE_NAMES.get(language, language) for language in languages)
        return f"Sorry, I only understand {spoken}. Could you put that as a question in {spoken}?"
    return None


def _abilities(sources: Sequence[str]) -> str:
    if not sources:
        return "I can chat a little, but I have no source to search just now, so I can't look anything up."
    return (
        f"I can answer factual questions and follow-ups by searching my sources ({', '.join(sources)}), and I show the "
        "query and the passages behind each reply. I keep to a sentence or two, and I can be wrong."
    )
