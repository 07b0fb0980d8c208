"""`drkqg predict`: answer the turns of a dialogue file."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drkqg.errors import DrkqgError
from drkqg.settings import PIPELINE_FLAGS, Settings, takes

if TYPE_CHECKING:
    from drkqg.dialogue import Case, Dialogue, Turn
    from drkqg.pipeline import Pipeline

DialogueFile = Annotated[Path, typer.Argument(help="JSON Lines, one dialogue a line, or a DuSinc file.")]
LastTurn = Annotated[bool, typer.Option("--last-turn", help="Answer only the last turn of each dialogue.")]
GoldKnowledge = Annotated[bool, typer.Option("--gold-knowledge", help="Use each turn's knowledge, with no search.")]
QueryOnly = Annotated[bool, typer.Option("--query-only", help="Stop after the query.")]


@takes(*PIPELINE_FLAGS)
def predict(
    settings: Settings,
    file: DialogueFile,
    last_turn: LastTurn = False,
    gold_knowledge: GoldKnowledge = False,
    query_only: QueryOnly = False,
) -> None:
    """Answer each turn of a dialogue file, as JSON Lines."""
    from drkqg.dialogue_file import read_dialogues

    cases = cases_to_answer(read_dialogues(file), last_turn=last_turn)
    for case, turn in predictions(
        settings.open_pipeline(), cases, gold_knowledge=gold_knowledge, query_only=query_only
    ):
        print(json.dumps(turn.record(case.dialogue.id, len(case.history))), flush=True)


def cases_to_answer(
    dialogues: Sequence["Dialogue"], *, last_turn: bool, wanted: Callable[["Turn"], bool] = lambda _: True
) -> list["Case"]:
    """A message that cannot be answered is refused here, before any work is done."""
    from drkqg.dialogue import check_message

    cases = []
    for dialogue in dialogues:
        own = [case for case in dialogue.cases() if wanted(case.turn)]
        cases += own[-1:] if last_turn else own
    for dialogue, turn, history in cases:
        try:
            check_message(turn.user)
        except DrkqgError as error:
            raise DrkqgError(f"Dialogue {dialogue.id}, turn {len(history)}: {error}") from None
    return cases


def predictions(
    pipeline: "Pipeline", cases: Sequence["Case"], *, gold_knowledge: bool = False, query_only: bool = False
) -> Iterator[tuple["Case", "Turn"]]:
    """Answer each turn from its message and the file's earlier turns. Its own labels stay behind."""
    from tqdm import tqdm

    for case in tqdm(cases, unit="turn", leave=False, disable=None):
        _, turn, history = case
        if query_only:
            yield case, pipeline.write_query(turn.user, history)
        else:
            yield case, pipeline.reply(turn.user, history, knowledge=turn.knowledge if gold_knowledge else None)
