"""`drkqg train`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from drkqg.errors import DrkqgError


def train(
    out: Annotated[Path, typer.Option(help="The model folder to write. Run again to resume.")],
    files: Annotated[list[Path] | None, typer.Argument(help="Dialogue files, unless a recipe names them.")] = None,
    module: Annotated[Literal["query", "response", "both"], typer.Option(help="What the files train.")] = "both",
    passes: Annotated[float, typer.Option(min=0.001, help="How many times to go through the files.")] = 2.0,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file with the module, data and settings.")] = None,
    data: Annotated[Path, typer.Option(help="The folder that {data} stands for in the recipe.")] = Path(),
    index: Annotated[Path | None, typer.Option(help="A search index to draw distractors from.")] = None,
    start_from: Annotated[
        str | None, typer.Option(help="A trained model to go on from: bundled, a folder or a Hub name.")
    ] = None,
    device_map: Annotated[str, typer.Option(help="Where accelerate places the model.")] = "auto",
) -> None:
    """Train the query module, the response module or both from dialogue files."""
    if bool(files) == bool(recipe):
        raise DrkqgError("Name either dialogue files or a --recipe.")

    from drkqg.model.config import ModelConfig, ModuleName
    from drkqg.model.hub import model_folder
    from drkqg.retrieval.index import IndexSource
    from drkqg.training import loop
    from drkqg.training.recipe import Ingredient, Recipe

    start = model_folder(start_from) if start_from else None
    if recipe:
        recipes = [Recipe.read(recipe)]
    else:
        modules: list[ModuleName] = ["query", "response"] if module == "both" else [module]
        ingredients = [Ingredient(file=str(file), passes=passes) for file in files or []]
        config = ModelConfig.read(start) if start else ModelConfig()
        recipes = [Recipe(module=name, data=ingredients, model=config) for name in modules]
    source = IndexSource(index) if index else None
    for each in recipes:
        loop.train(each, out, data=data, source=source, start_from=start, device_map=device_map)
    print(out)
