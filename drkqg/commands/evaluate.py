"""`drkqg evaluate`: answer the turns of a dialogue file and score the answers against its labels."""

import json
from typing import Annotated

import typer

from drkqg.commands.predict import DialogueFile, GoldKnowledge, LastTurn, QueryOnly, predictions
from drkqg.settings import PIPELINE_FLAGS, Settings, takes


@takes(*PIPELINE_FLAGS)
def evaluate(
    settings: Settings,
    file: DialogueFile,
    last_turn: LastTurn = False,
    gold_knowledge: GoldKnowledge = False,
    query_only: QueryOnly = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one flat object instead of a table.")] = False,
) -> None:
    """Score a model on a labelled dialogue file."""
    from drkqg.dialogue_file import read_dialogues
    from drkqg.evaluation.figures import judge, summarise

    dialogues = read_dialogues(file)
    made = predictions(
        settings.open_pipeline(), dialogues, last_turn=last_turn, gold_knowledge=gold_knowledge, query_only=query_only
    )
    judged = [judge(turn, dialogue.turns[index], dialogue.turns[:index]) for dialogue, index, turn in made]
    figures = summarise(judged)
    if as_json:
        means = {name: figure.mean for name, figure in figures.items()}
        print(json.dumps({"turns": len(judged), "Q_F1": None, "D_F1": None} | means))
        return
    print(f"{'':26}{'mean':>6}{'turns':>7}")
    for name, figure in figures.items():
        print(f"{name:26}{figure.mean:6.3f}{figure.turns:7}")
