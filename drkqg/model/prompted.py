"""A stock instruction model, encoder-decoder or chat, prompted to do the work of both modules."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from drkqg.dialogue import Passage, Turn
from drkqg.errors import DrkqgError
from drkqg.model.backbone import load_backbone
from drkqg.model.hub import fetch
from drkqg.model.interface import Query, Reply
from drkqg.model.turnstile import in_turn
from drkqg.text import content_words, sentences

TURNS_READ = 3
NO_SEARCH = "none"
KEPT_SHARE = 0.5  # Of a message's content words, how many its rewrite must have.

Exchange = tuple[str, str]  # A request and its answer.

_REWRITE = (
    "Rewrite the user's last message as a search query that makes sense without the conversation, with names in place "
    f'of pronouns. If the message is only small talk, write "{NO_SEARCH}".'
)
_EARLIER = "User: Who wrote Middlemarch?\nBot: George Eliot wrote it.\n"
_REWRITES = [
    (f"{_EARLIER}User: when did she die", "when did George Eliot die"),
    (f"{_EARLIER}User: great, thanks", NO_SEARCH),
    (f"{_EARLIER}User: how deep is Lake Baikal?", "how deep is Lake Baikal"),
    (f"{_EARLIER}User: where is it set?", "where is Middlemarch set"),
]
_SORT = 'Is this message a "question" or "small talk"?'
_PRONOUN = re.compile(r"\b(?:he|she|it|they|him|her|them|his|its|their|there|that)\b", re.IGNORECASE)
_READ = 'Answer the question from the text, in one sentence. If the text does not say, reply "unanswerable".'
_TEXT = "Baikal: Lake Baikal lies in southern Siberia and reaches a depth of 1,642 metres.\n\nQuestion: "
_READINGS = [  # A small model copies the last example, so the refusal comes first.
    (f"{_TEXT}when does Lake Baikal freeze", "unanswerable"),
    (f"{_TEXT}how deep is Lake Baikal", "Lake Baikal is 1,642 metres deep."),
]
_CHAT = "You are a friendly program that looks things up, not a person. Reply to this message in one short sentence."


class PromptedModel:
    languages: Sequence[str] = ()

    def __init__(self, name: str, *, device_map: str, eight_bit: bool) -> None:
        self.version = f"prompted:{name}"
        folder = fetch(name)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder)
        self._is_chat = not AutoConfig.from_pretrained(folder).is_encoder_decoder
        if self._is_chat and not self._tokenizer.chat_template:
            raise DrkqgError(f"{name} has no chat template, so it cannot be prompted: name an instruction model.")
        loader = AutoModelForCausalLM if self._is_chat else AutoModelForSeq2SeqLM
        self._model = load_backbone(name, device_map=device_map, eight_bit=eight_bit, loader=loader)

    def write_query(self, message: str, history: Sequence[Turn], *, force_search: bool = False) -> Query:
        query = self._rewrite(message, history)
        if query.lower() == NO_SEARCH:
            return Query(message if force_search else "")
        # A small model often answers the message instead, or leaves its pronoun in.
        asked = set(content_words(message))
        if not query or len(asked & set(content_words(query))) < KEPT_SHARE * len(asked):
            query = message
        subject = next((turn.knowledge[0].title for turn in reversed(history) if turn.knowledge), "")
        return Query(f"{query} ({subject})" if subject and _PRONOUN.search(query) else query)

    def _rewrite(self, message: str, history: Sequence[Turn]) -> str:
        if self._is_chat:
            said = "".join(f"User: {turn.user}\nBot: {turn.response or ''}\n" for turn in history[-TURNS_READ:])
            return self._ask(_REWRITE, _REWRITES, f"{said}User: {message}", most=48).partition("\n")[0].strip(' ".')
        # Flan-T5 base calls nearly all small talk if shown examples, and its rewrites are worse than the message.
        return NO_SEARCH if self._ask(_SORT, [], message, most=3) == "small talk" else message

    def write_reply(
        self, message: str, history: Sequence[Turn], query: str, knowledge: Sequence[Passage]
    ) -> Reply | None:
        if not query:
            return Reply(sentences(self._ask(_CHAT, [], message, most=48))[:2])
        text = "\n".join(f"{passage.title}: {passage.text}" for passage in knowledge)
        reply = self._ask(_READ, _READINGS, f"{text}\n\nQuestion: {query}", most=96)
        return None if re.search("unanswerable", reply, re.IGNORECASE) else Reply(sentences(reply)[:2])

    @in_turn
    @torch.inference_mode()
    def _ask(self, instruction: str, examples: Sequence[Exchange], request: str, most: int) -> str:
        if self._is_chat:
            messages = []
            for asked, answer in [*examples, (request, "")]:
                messages.append({"role": "user", "content": f"{instruction}\n\n{asked}"})
                messages.append({"role": "assistant", "content": answer})
            inputs = self._tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=True, return_tensors="pt")
        else:  # Flan reads best with no examples, in the form that it was tuned on.
            inputs = self._tokenizer(f"{instruction}\n\n{request}", return_tensors="pt")
        output = self._model.generate(**inputs.to(self._model.device), max_new_tokens=most, do_sample=False)[0]
        written = output[inputs["input_ids"].shape[1] :] if self._is_chat else output
        return str(self._tokenizer.decode(written, skip_special_tokens=True)).strip()
