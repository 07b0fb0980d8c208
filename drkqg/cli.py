"""The `drkqg` command. Each command imports its heavy parts when it runs, so that `--help` is quick."""

import logging
import sys
from collections.abc import Sequence

import typer

from drkqg.commands.chat import chat
from drkqg.commands.deploy import deploy
from drkqg.commands.doctor import doctor
from drkqg.commands.evaluate import evaluate
from drkqg.commands.index import index
from drkqg.commands.predict import predict
from drkqg.commands.reproduce import reproduce
from drkqg.commands.serve import serve
from drkqg.commands.study import export, report
from drkqg.commands.train import train
from drkqg.errors import DrkqgError

COMMANDS = (serve, chat, index, predict, evaluate, train, reproduce, report, export, doctor, deploy)

app = typer.Typer(
    help="A chatbot that shows its work: it writes a query, retrieves knowledge and replies from it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # Importing Rich would double the time that --help takes.
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("drkqg").setLevel(logging.INFO)
    logging.getLogger("huggingface_hub").propagate = False  # It prints its own.
    try:
        app(arguments, prog_name="drkqg")
    except DrkqgError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
