"""`drkqg train`."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from drkqg.errors import DrkqgError

Data = Annotated[Path, typer.Option(help="The folder that {data} stands for in the recipe.")]
Backbone = Annotated[
    str | None, typer.Option(help="A T5, BART, CPT or BERT in place of the recipe's: a folder or Hub name.")
]
DeviceMap = Annotated[str, typer.Option(help="Where accelerate places the model.")]
LogWith = Annotated[list[str] | None, typer.Option(help="One of accelerate's trackers, such as tensorboard or wandb.")]


def train(
    out: Annotated[Path, typer.Option(help="The model folder to write. Run again to resume.")],
    files: Annotated[list[Path] | None, typer.Argument(help="Dialogue files, in place of any in the recipe.")] = None,
    module: Annotated[Literal["query", "response", "both"], typer.Option(help="What to train.")] = "both",
    passes: Annotated[float, typer.Option(min=0.001, help="How many times to go through the files named.")] = 2.0,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file with the modules, data and settings.")] = None,
    data: Data = Path(),
    index: Annotated[Path | None, typer.Option(help="A search index to draw distractors from.")] = None,
    start_from: Annotated[
        str | None, typer.Option(help="A trained model to go on from: bundled, a folder or a Hub name.")
    ] = None,
    backbone: Backbone = None,
    device_map: DeviceMap = "auto",
    log_with: LogWith = None,
) -> None:
    """Train the query module, the response module or both from dialogue files."""
    if not (files or recipe):
        raise DrkqgError("Name dialogue files or a --recipe.")

    from drkqg.model.config import MODULES
    from drkqg.training.recipe import Ingredient, Recipe, read_recipes

    recipes = read_recipes(recipe) if recipe else [Recipe(module=name, start_from=start_from) for name in MODULES]
    if not (recipes := [each for each in recipes if module in (each.module, "both")]):
        raise DrkqgError(f"{recipe} does not train the {module} module.")
    if files:
        ingredients = [Ingredient(file=str(file), passes=passes) for file in files]
        recipes = [each.model_copy(update={"data": ingredients}) for each in recipes]

    from drkqg.model.hub import model_folder
    from drkqg.training import loop
    from drkqg.training.preparing import NoExamples
    from drkqg.training.processes import console, processes

    accelerator, source = processes(), None
    if index:
        from drkqg.retrieval.index import IndexSource

        source = IndexSource(index)
    start = model_folder(name) if (name := start_from or recipes[0].start_from) else None
    unlabelled = []
    for each in recipes:
        try:
            loop.train(
                each.shaped_like(start).on(backbone),
                out,
                data=data,
                source=source,
                start_from=start,
                device_map=device_map,
                log_with=log_with or (),
            )
        except NoExamples:
            unlabelled.append(each.module)
            if not start or len(unlabelled) == len(recipes):
                raise
            console.log(f"The files hold nothing for the {each.module} module, which stays as it was")
    if start and accelerator.is_main_process:
        _carry_over(start, out)
    accelerator.print(out)
    accelerator.end_training()


def _carry_over(start: Path, out: Path) -> None:
    """Copies a module that was not trained, so that the folder can be served."""
    from drkqg.model.config import MODULES, adapter_files

    for module in MODULES:
        for path in [] if adapter_files(out, module) else adapter_files(start, module):
            shutil.copyfile(path, out / path.name)
