"""Times our two modules beside CTranslate2 int8 and stock transformers, which each run the bare backbone twice.

    python -m benchmarks.speed DIALOGUES.jsonl --source INDEX

The engines take turns on every message, so that a slow spell on the machine falls on all of them.
"""

import os
import random
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean, median
from typing import Annotated, Any, NamedTuple

import ctranslate2
import typer
from transformers import AutoTokenizer

from drkqg import Pipeline, Turn
from drkqg.dialogue_file import read_dialogues
from drkqg.model.backbone import load_backbone
from drkqg.model.config import ModelConfig
from drkqg.model.hub import fetch

BACKBONE = ModelConfig().backbone
MOST_TOKENS = 256
WARM_UP_TURNS = 2
OURS, WHOLE_TURN = "DRKQG, query + response", "DRKQG, whole turn"


class Pass(NamedTuple):
    tokens: list[int]
    length: int  # How many tokens to write.


def peer_passes(tokenizer: Any, made: Turn, history: list[Turn]) -> list[Pass]:
    """A peer writes only what we showed: not our short answer, a dropped sentence or a fixed apology."""

    def one_pass(texts: list[str], output: str) -> Pass:
        return Pass(tokenizer(" ".join(texts)).input_ids[-MOST_TOKENS:], len(tokenizer(output).input_ids))

    said = [text for turn in history for text in (turn.user, turn.response or "")]
    passages = [f"{passage.title}: {passage.text}" for passage in made.knowledge]
    reply = made.response or "" if made.status in ("answered", "chat") else ""
    return [one_pass([*said, made.user], made.query or ""), one_pass([*passages, *said[-2:], made.user], reply)]


def ctranslate2_peer(tokenizer: Any, folder: Path) -> Callable[[Pass], object]:
    if not folder.exists():
        ctranslate2.converters.TransformersConverter(str(fetch(BACKBONE))).convert(str(folder), quantization="int8")
    translator = ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=os.cpu_count() or 1)
    return lambda work: translator.translate_batch(
        [tokenizer.convert_ids_to_tokens(work.tokens)],
        beam_size=1,
        min_decoding_length=work.length,
        max_decoding_length=work.length,
    )


def transformers_peer() -> Callable[[Pass], object]:
    import torch

    model = load_backbone(BACKBONE, device_map="cpu")
    return lambda work: model.generate(
        torch.tensor([work.tokens]), min_new_tokens=work.length, max_new_tokens=work.length, do_sample=False
    )


def main(
    file: Path,
    source: Annotated[str, typer.Option()],
    turns: int = 60,
    model: str | None = None,
    stock: Annotated[bool, typer.Option(help="Time stock transformers too, which is slow.")] = True,
    data_dir: Path = Path("drkqg-data"),
) -> None:
    tokenizer = AutoTokenizer.from_pretrained(fetch(BACKBONE))
    pipeline = Pipeline(source, model, data_dir=data_dir)
    peers = {"CTranslate2 int8": ctranslate2_peer(tokenizer, data_dir / "ctranslate2")}
    if stock:
        peers["transformers fp32"] = transformers_peer()

    asked = [(d.turns[:index], turn.user) for d in read_dialogues(file) for index, turn in enumerate(d.turns)]
    seconds: dict[str, list[float]] = defaultdict(list)
    for history, message in random.Random(0).sample(asked, turns + WARM_UP_TURNS):
        start = time.perf_counter()
        made = pipeline.reply(message, history)
        seconds[WHOLE_TURN].append(time.perf_counter() - start)
        seconds[OURS].append(made.seconds["query"] + made.seconds["response"])
        passes = peer_passes(tokenizer, made, history)
        for name, run in peers.items():
            start = time.perf_counter()
            for work in passes:
                run(work)
            seconds[name].append(time.perf_counter() - start)
            time.sleep(0.05)  # A peer's threads spin for a moment after their work.

    timed = {name: times[WARM_UP_TURNS:] for name, times in seconds.items()}
    print(f"{f'{turns} turns':26}{'median ms':>10}{'mean ms':>9}{'mean / ours':>13}")
    for name, times in timed.items():
        print(f"{name:26}{median(times) * 1e3:10.0f}{fmean(times) * 1e3:9.0f}{fmean(times) / fmean(timed[OURS]):13.2f}")


if __name__ == "__main__":
    typer.run(main)
