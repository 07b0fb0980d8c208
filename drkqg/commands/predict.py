"""`drkqg predict`: answer the turns of a dialogue file."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drkqg.errors import DrkqgError
from drkqg.settings import PIPELINE_FLAGS, Settings, takes

if TYPE_CHECKING:
    from drkqg.dialogue import Dialogue, Turn
    from drkqg.pipeline import Pipeline

DialogueFile = Annotated[Path, typer.Argument(help="JSON Lines, one dialogue a line.")]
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

    dialogues = read_dialogues(file)
    pipeline = settings.open_pipeline()
    for dialogue, index, turn in predictions(
        pipeline, dialogues, last_turn=last_turn, gold_knowledge=gold_knowledge, query_only=query_only
    ):
        print(json.dumps(turn.record(dialogue.id, index)), flush=True)


def predictions(
    pipeline: "Pipeline",
    dialogues: Sequence["Dialogue"],
    *,
    last_turn: bool = False,
    gold_knowledge: bool = False,
    query_only: bool = False,
) -> Iterator[tuple["Dialogue", int, "Turn"]]:
    """Answer each turn from its message and the file's earlier turns. Its own labels stay behind."""
    from tqdm import tqdm

    asked = [(dialogue, index) for dialogue in dialogues for index in _turns_to_answer(dialogue, last_turn)]
    for dialogue, index in tqdm(asked, unit="turn", leave=False, disable=None):
        turn, history = dialogue.turns[index], dialogue.turns[:index]
        if query_only:
            yield dialogue, index, pipeline.write_query(turn.user, history)
        else:
            knowledge = turn.knowledge if gold_knowledge else None
            yield dialogue, index, pipeline.reply(turn.user, history, knowledge=knowledge)


def _turns_to_answer(dialogue: "Dialogue", last_turn: bool) -> list[int]:
    """A turn with no message is history only. One that cannot be answered is refused before any work is done."""
    from drkqg.dialogue import check_message

    indices = [index for index, turn in enumerate(dialogue.turns) if turn.user.strip()]
    if last_turn:
        indices = indices[-1:]
    for index in indices:
        try:
            check_message(dialogue.turns[index].user)
        except DrkqgError as error:
            raise DrkqgError(f"Dialogue {dialogue.id}, turn {index}: {error}") from None
    return indices
