"""`drkqg reproduce`: train a recipe's variants and print the paper's tables for them."""

from pathlib import Path
from typing import Annotated

import typer

from drkqg.commands.train import Backbone, Data, DeviceMap, LogWith
from drkqg.errors import DrkqgError


def reproduce(
    recipe: Annotated[Path, typer.Argument(help="A TOML file with the data, the test files and the settings.")],
    out: Annotated[Path, typer.Option(help="The folder for each variant's weights and outputs. Run again to resume.")],
    data: Data = Path(),
    only: Annotated[
        list[str] | None, typer.Option(help="Train only this variant, such as query-plain. Repeat it for several.")
    ] = None,
    backbone: Backbone = None,
    device_map: DeviceMap = "auto",
    log_with: LogWith = None,
) -> None:
    """Train the variants of each module on equal budgets, and print the paper's two tables."""
    from drkqg.training.recipe import located, read_recipes

    recipes = [each.on(backbone) for each in read_recipes(recipe)]
    names = [f"{each.module}-{name}" for each in recipes for name in each.each_variant()]
    if unknown := set(only or ()) - set(names):
        raise DrkqgError(f"{recipe} has no variant {min(unknown)}: it has {', '.join(names)}.")

    from drkqg.evaluation.tables import module_tables
    from drkqg.training.processes import processes
    from drkqg.training.variants import cases_to_test, run_variants

    accelerator = processes()
    tests = [cases_to_test(each, data) for each in recipes]  # A bad file should not wait for hours of training.
    for each, files in zip(recipes, tests, strict=True):
        outputs = run_variants(each, files, data, out, only=only or (), device_map=device_map, log_with=log_with or ())
        parameters = {name: output.parameters for name, output in outputs.items()}
        for at, cases in enumerate(files if len(outputs) > 1 else ()):
            texts = {name: output.texts[at] for name, output in outputs.items()}
            heading = f"## The {each.module} module on {located(each.test[at], data).name}, {len(cases)} turns"
            accelerator.print(f"{heading}\n\n{module_tables(each.module, cases, texts, parameters)}\n", flush=True)
    accelerator.end_training()
