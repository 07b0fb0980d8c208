"""Small studies and ratings for the tests to start from."""

import io
import json

from drkqg.dialogue import Passage, Turn
from drkqg.study import ratings
from drkqg.study.config import StudyConfig, read_config
from drkqg.study.export import FORMATS
from drkqg.study.protocol import Study, System
from drkqg.study.ratings import Verdict
from drkqg.study.scales import SCALES

MARKUP = '<img src=x onerror="window.broken=1"> **bold** [link](http://127.0.0.1:1/) ${6*7} {{6*7}}'


def scores(score=1, **others):
    return dict.fromkeys(SCALES, score) | others


def turn(message="Where is Ulm?", **fields):
    passage = Passage(title="Ulm", text="Ulm is on the Danube.", url="https://example.org/Ulm", licence="CC BY-SA 4.0")
    defaults = {"query": "Ulm", "knowledge": [passage], "response": "On the Danube.", "status": "answered"}
    return Turn(user=message, **defaults | fields)


def rate(store, turn_id="t", rater="ann", score=1, turns=None, conversation="c", **verdict):
    reply = ratings.casual_reply(turn_id, conversation, turns or [turn()], "v1", "sample")
    ratings.rate(store, reply, rater, Verdict(scores(score), **verdict))


def exported(store, form="jsonl"):
    out = io.StringIO(newline="")
    FORMATS[form].write(store, out)
    return out.getvalue()


def rows(store):
    return [json.loads(line) for line in io.StringIO(exported(store))]


def study(store, systems=("one",), **settings):
    """Each system signs its replies, and counts the turns of the history that it was given."""
    small = {"topics": ["Moon", "Sun"], "turns": 2, "checks": [], "systems": [{"name": name} for name in systems]}
    config = StudyConfig.model_validate(read_config("default").model_dump() | small | settings)

    def system(name):
        return System(f"{name}-v1", "sample", lambda message, history: turn(message, response=f"{name} {len(history)}"))

    return Study(config, store, {name: system(name) for name in systems})


def advance(study, rater, score=lambda reply: 1):
    """Do whatever the rater is asked to do next, and return that step."""
    step = study.step(rater)
    if step.kind == "consent":
        study.consent(rater)
    elif step.kind == "write":
        study.send(rater, step.conversation, step.position, f"message {step.position}")
    elif step.kind in ("rate", "check"):
        given = [score(side[-1].response) for side in step.sides]
        verdicts = [Verdict(scores(each)) for each in given]
        if step.kind == "check":
            study.answer_check(rater, step.conversation, verdicts[0])
        else:
            better = "tie" if given[0] == given[-1] else "AB"[given[1] > given[0]]
            study.rate(rater, step.conversation, step.position, verdicts, better)
    return step


def work(study, rater, score=lambda reply: 1):
    """Every step that the rater takes, to the last."""
    steps = [advance(study, rater, score)]
    while steps[-1].kind not in ("done", "full"):
        steps.append(advance(study, rater, score))
    return steps
