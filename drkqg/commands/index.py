"""`drkqg index`: build a search index."""

from pathlib import Path
from typing import Annotated

import typer


def index(
    path: Annotated[Path, typer.Argument(help="A document, a folder of them, or JSON Lines of titles and texts.")],
    out: Annotated[Path, typer.Option(help="The folder for the index. Give it to --source afterwards.", metavar="DIR")],
) -> None:
    """Build a search index from documents."""
    from drkqg.retrieval.index import build_index

    build_index(path, out)
    print(f"The index is in {out}.")
