"""`drkqg evaluate`: answer the turns of a dialogue file and score the answers against its labels."""

import json
from pathlib import Path
from typing import Annotated

import typer

from drkqg.commands.predict import DialogueFile, GoldKnowledge, LastTurn, QueryOnly, cases_to_answer, predictions
from drkqg.errors import DrkqgError
from drkqg.settings import PIPELINE_FLAGS, Settings, takes


@takes(*PIPELINE_FLAGS)
def evaluate(
    settings: Settings,
    file: DialogueFile,
    last_turn: LastTurn = False,
    gold_knowledge: GoldKnowledge = False,
    query_only: QueryOnly = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one flat object instead of a table.")] = False,
    worst: Annotated[Path | None, typer.Option(metavar="PAGE", help="Write the worst turns as HTML.")] = None,
) -> None:
    """Score a model on a labelled dialogue file."""
    from drkqg.dialogue_file import read_dialogues
    from drkqg.evaluation.figures import Answer, is_labelled, judge, summarise

    cases = cases_to_answer(read_dialogues(file), last_turn=last_turn, wanted=is_labelled)
    if not cases:
        raise DrkqgError(f"No turn of {file} has a label to score it by: see docs/training.md.")
    made = predictions(settings.open_pipeline(), cases, gold_knowledge=gold_knowledge, query_only=query_only)
    answers = [Answer(case, turn, judge(turn, case.turn, case.history)) for case, turn in made]
    figures = summarise(answers)
    if as_json:
        flat: dict[str, float | None] = {"turns": len(answers), "Q_F1": None, "D_F1": None}
        for name, figure in figures.items():
            flat[name], flat[f"{name}_low"], flat[f"{name}_high"] = figure.value, *figure.interval
        print(json.dumps(flat))
    else:
        print(f"{'':26}{'value':>6}{'95% interval':>16}{'turns':>7}")
        for name, figure in figures.items():
            low, high = figure.interval
            print(f"{name:26}{figure.value:6.3f}{low:10.3f}{high:6.3f}{figure.turns:7}")
    if worst:
        from drkqg.evaluation.worst import write_worst

        write_worst(answers, worst)
