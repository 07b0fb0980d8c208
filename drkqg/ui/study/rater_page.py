"""/study: the page that a rater's link opens."""

from dataclasses import replace
from functools import cache, partial

import gradio as gr

from drkqg.errors import DrkqgError
from drkqg.pipeline import Pipeline
from drkqg.settings import Settings
from drkqg.study.config import StudyConfig
from drkqg.study.protocol import OUT_OF_DATE, Study, System
from drkqg.study.records import random_id
from drkqg.study.scales import SCALES
from drkqg.study.steps import SIDES
from drkqg.ui.limits import Caller, Limits
from drkqg.ui.study.panel import Form, View, panel, part, verdict_in

ID_PARAMETERS = ("PROLIFIC_PID", "workerId", "rater", "remembered rater")
MTURK_PREVIEW = "ASSIGNMENT_ID_NOT_AVAILABLE"
MTURK_SITES = ("https://www.mturk.com", "https://workersandbox.mturk.com")


def open_systems(config: StudyConfig, own: Pipeline, settings: Settings) -> dict[str, System]:
    """Each model is loaded once, however many systems use it."""

    @cache
    def load(model: str | None) -> Pipeline:
        return own if model in (None, settings.model) else replace(settings, model=model).open_pipeline()

    systems = {}
    for system in config.systems:
        pipeline = load(system.model) if system.source is None else load(system.model).with_source(system.source)
        sources = pipeline.retriever.names
        # With nowhere to search, it replies unaided, rather than saying each time that it found nothing.
        reply = partial(pipeline.reply, query=None if sources else "")
        systems[system.name] = System(pipeline.model_version, ", ".join(sources), reply)
    return systems


class RaterPage:
    def __init__(self, blocks: gr.Blocks, study: Study, limits: Limits) -> None:
        self.study, self.limits = study, limits
        with blocks.route("Study", "/study"), gr.Column(elem_classes="study-page"):
            panel("study", self._handle)

    def _handle(self, form: Form, request: gr.Request) -> View:
        config = self.study.config
        if form["assignmentId"] == MTURK_PREVIEW:
            return View(part("rater", "preview", config))
        rater = next(filter(None, (form[name].strip() for name in ID_PARAMETERS)), "")
        if rater.startswith(("{{", "${")):
            raise DrkqgError("This link still has a placeholder for your id; open it from the site that sent you.")
        # Someone whose link has no id gets one, which both their browser and their address bar keep.
        issued = "" if rater else random_id()
        rater = rater or issued
        self._act(rater, form, Caller.of(request))
        mturk = {name: form[name] for name in ("turkSubmitTo", "assignmentId")}
        step = self.study.step(rater)
        html = part(
            "rater", "page", config, step, SCALES, SIDES, mturk if form["turkSubmitTo"] in MTURK_SITES else None
        )
        return View(html, remember={"remembered rater": issued}, address={"rater": issued}) if issued else View(html)

    def _act(self, rater: str, form: Form, caller: Caller) -> None:
        if form["action"] in ("consent", "rate", "check"):
            self.limits.count(caller, "ratings")
        match form["action"]:
            case "consent":
                self.study.consent(rater)
            case "send":
                with self.limits.place_in_queue(caller), self.limits.answering:
                    self.study.send(rater, _number(form["conversation"]), _number(form["position"]), form["message"])
            case "rate":
                verdicts = [verdict_in(form, f"{side}-") for side in SIDES[: _number(form["sides"])]]
                place = _number(form["conversation"]), _number(form["position"])
                self.study.rate(rater, *place, verdicts, form["better"])
            case "check":
                self.study.answer_check(rater, _number(form["conversation"]), verdict_in(form, f"{SIDES[0]}-"))


def _number(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise DrkqgError(OUT_OF_DATE) from None
