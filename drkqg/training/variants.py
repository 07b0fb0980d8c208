"""Trains the variants of a module on the same batches, and has each answer the recipe's test files."""

import hashlib
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from drkqg.dialogue import Case
from drkqg.dialogue_file import read_dialogues
from drkqg.errors import DrkqgError
from drkqg.model.batched import write_greedily
from drkqg.model.config import ModuleName
from drkqg.model.echo import Echo
from drkqg.model.hub import fetch
from drkqg.model.paper_layout import paper_prompt
from drkqg.model.plain import load_networks
from drkqg.model.tokens import Vocabulary
from drkqg.training.card import TrainingRecord
from drkqg.training.loop import fit
from drkqg.training.preparing import prepare
from drkqg.training.processes import console, processes
from drkqg.training.recipe import Recipe, located

OUTPUTS = "outputs.json"
DECODED_TOGETHER = 128


class Outputs(BaseModel):
    run: str = ""  # The fingerprint of the recipe and its files.
    parameters: int = 0
    texts: list[list[str]]  # For each test file, what was written for each of its cases.


def cases_to_test(recipe: Recipe, data: Path) -> list[list[Case]]:
    """For each test file, the turns that are labelled for the recipe's module."""
    if not (recipe.test and recipe.model.paper_layout):
        raise DrkqgError("To compare variants, a recipe needs `test` files and `model.paper_layout`.")
    files = []
    for path in (located(file, data) for file in recipe.test):
        cases = [case for dialogue in read_dialogues(path) for case in dialogue.cases()]
        files.append([case for case in cases if getattr(case.turn, recipe.module) is not None])
        if not any(getattr(case.turn, recipe.module) for case in files[-1]):
            raise DrkqgError(f"No turn of {path} has a {recipe.module} to compare with.")
    return files


def run_variants(
    recipe: Recipe,
    tests: Sequence[Sequence[Case]],
    data: Path,
    out: Path,
    *,
    only: Collection[str] = (),
    device_map: str = "auto",
    log_with: Sequence[str] = (),
) -> dict[str, Outputs]:
    """The outputs of echo and of each variant that is finished, once those of `only`, or all, have been."""
    batches = cache(lambda: prepare(recipe, data))
    finished = {"echo": Outputs(texts=[[_echo(recipe.module, case) for case in cases] for cases in tests])}
    for name, variant in recipe.each_variant().items():
        folder, run = out / f"{recipe.module}-{name}", _fingerprint(variant, data)
        if not _saved(folder, run) and (not only or folder.name in only):
            console.log(f"Variant {folder.name}")
            fit(variant, *batches(), folder, device_map=device_map, log_with=log_with)
            if processes().is_main_process:
                record = TrainingRecord.read(folder, recipe.module)
                assert record
                texts = _write(variant, folder, tests, device_map)
                outputs = Outputs(run=run, parameters=record.parameters, texts=texts)
                (folder / OUTPUTS).write_text(outputs.model_dump_json(indent=1), encoding="utf-8")
            processes().wait_for_everyone()
        if saved := _saved(folder, run):
            finished[name] = saved
    return finished


def _echo(module: ModuleName, case: Case) -> str:
    if module == "query":
        return Echo().write_query(case.turn.user, case.history).text
    return " ".join(Echo().write_reply(case.turn.user, case.history, "", case.turn.knowledge).sentences)


def _write(recipe: Recipe, folder: Path, tests: Sequence[Sequence[Case]], device_map: str) -> list[list[str]]:
    """The module's own words, from the reference history and knowledge, with no grounding check: as in the paper."""
    config, module, lengths = recipe.model, recipe.module, recipe.model.paper_layout
    assert lengths
    network = load_networks(folder, config, device_map=device_map, modules=[module])[module]
    vocabulary = Vocabulary(fetch(config.backbone_of(module)))
    silent_above = config.skip_search_above if module == "query" else 1.0
    files: list[list[str]] = []
    for cases in tests:
        prompts = [
            paper_prompt(vocabulary, lengths, turn.user, history, None if module == "query" else turn.knowledge)
            for _, turn, history in cases
        ]
        files.append([])
        for at in range(0, len(prompts), DECODED_TOGETHER):
            together = prompts[at : at + DECODED_TOGETHER]
            files[-1] += write_greedily(network, together, getattr(lengths, module), silent_above)
    return files


def _saved(folder: Path, run: str) -> Outputs | None:
    try:
        outputs = Outputs.model_validate_json((folder / OUTPUTS).read_bytes())
    except (OSError, ValidationError):
        return None
    return outputs if outputs.run == run else None


def _fingerprint(recipe: Recipe, data: Path) -> str:
    digest = hashlib.sha256(recipe.model_dump_json().encode())
    for path in (located(file, data) for file in [*(ingredient.file for ingredient in recipe.data), *recipe.test]):
        digest.update(path.read_bytes() if path.is_file() else b"")  # Reading it as dialogues says what is wrong.
    return digest.hexdigest()
