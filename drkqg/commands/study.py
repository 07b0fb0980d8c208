"""`drkqg report` and `drkqg export`: a study's results, and its raw ratings."""

import io
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, cast
from urllib.parse import quote

import typer

from drkqg.errors import DrkqgError
from drkqg.settings import Settings, takes

if TYPE_CHECKING:
    from drkqg.study.store import Store

STORE_FLAGS = ("data_dir", "database", "backup_dir")


@takes(*STORE_FLAGS)
def report(
    settings: Settings,
    attentive_only: Annotated[
        bool, typer.Option("--attentive-only", help="Leave out the scores of raters who failed a check.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
) -> None:
    """Print each study's results, and save its plot."""
    from drkqg.study.plot import plot
    from drkqg.study.report import build_reports
    from drkqg.study.terminal import print_report

    reports = build_reports(_existing_store(settings), attentive_only=attentive_only)
    if as_json:
        print(json.dumps([asdict(each) for each in reports], default=lambda turn: turn.model_dump(mode="json")))
        return
    if not reports:
        print("No reply has been rated yet.")
    for each in reports:
        print_report(each)
        path = settings.data_dir / "plots" / (f"study-{quote(each.study, safe='')}.svg" if each.study else "chat.svg")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(plot(each.systems), encoding="utf-8")
        except OSError as error:
            raise DrkqgError(f"Cannot write the plot {path}: {error.strerror}.") from None
        print(f"\nThe plot is in {path}\n")


@takes(*STORE_FLAGS)
def export(
    settings: Settings,
    form: Annotated[
        Literal["csv", "jsonl", "dialogues"],
        typer.Option("--format", help="Every rating as csv or jsonl, or the corrections as dialogues to train on."),
    ] = "csv",
    out: Annotated[Path | None, typer.Option("--out", help="A file, in place of standard output.")] = None,
) -> None:
    """Write out the ratings, or the raters' corrections."""
    from drkqg.study.export import FORMATS

    store, chosen = _existing_store(settings), FORMATS[form]
    if out is None:
        cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", newline="")
        chosen.write(store, sys.stdout)
        return
    try:
        with out.open("w", encoding="utf-8", newline="") as file:
            chosen.save(store, file)
    except OSError as error:
        raise DrkqgError(f"Cannot write {out}: {error.strerror}.") from None


def _existing_store(settings: Settings) -> "Store":
    """A mistyped folder must not look like a study with no ratings."""
    from drkqg.study.store import BACKUP_FOLDER, SQLITE_FILE, Store

    backup = settings.backup_dir or settings.data_dir / BACKUP_FOLDER
    if not (settings.database or (settings.data_dir / SQLITE_FILE).exists() or backup.is_dir()):
        raise DrkqgError(f"There are no ratings in {settings.data_dir}: give the --data-dir that the app ran with.")
    return Store(settings.data_dir, settings.database, settings.backup_dir)
