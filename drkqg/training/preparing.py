"""From a recipe's files to its batches. They depend on the seed alone, so every process and every restart agrees."""

import random
from pathlib import Path

from drkqg.dialogue_file import read_dialogues
from drkqg.errors import DrkqgError
from drkqg.model.hub import fetch
from drkqg.model.tokens import Vocabulary
from drkqg.retrieval.source import Source
from drkqg.training.batches import Batch, make_batches
from drkqg.training.examples import Example, ExampleMaker, is_held_out
from drkqg.training.processes import console
from drkqg.training.recipe import Recipe, located


class NoExamples(DrkqgError):
    """The files hold nothing for one of the modules."""


def prepare(recipe: Recipe, data: Path, source: Source | None = None) -> tuple[list[Batch], list[Batch]]:
    """The batches to train on, and those to validate on."""
    if not recipe.data:
        raise DrkqgError("The recipe has no `data`: name the dialogue files to train on.")
    files = [read_dialogues(located(ingredient.file, data)) for ingredient in recipe.data]
    vocabulary, layout = Vocabulary(fetch(recipe.model.backbone_of(recipe.module))), recipe.model.paper_layout
    rng = random.Random(recipe.seed)
    training: list[Example] = []
    validation: list[Example] = []
    for ingredient, dialogues in zip(recipe.data, files, strict=True):
        kept = [dialogue for dialogue in dialogues if not is_held_out(dialogue, recipe.validation_percent)]
        made = ExampleMaker(kept, ingredient, vocabulary, source, rng, layout).make(recipe.module)
        console.log(f"{len(made):,} {recipe.module} examples from {located(ingredient.file, data)}")
        training += made
        if (room := recipe.validation_examples - len(validation)) > 0:
            held_out = [dialogue for dialogue in dialogues if is_held_out(dialogue, recipe.validation_percent)]
            once = ingredient.model_copy(update={"passes": 1.0})
            maker = ExampleMaker(held_out, once, vocabulary, source, random.Random(0), layout)
            validation += maker.make(recipe.module, room)
    if not training:
        raise NoExamples(f"No turn has the labels that the {recipe.module} module learns from: see docs/training.md.")
    batches = [batch for _ in range(recipe.epochs) for batch in make_batches(training, recipe.batch_size, rng)]
    return batches, make_batches(validation, recipe.batch_size, rng)
