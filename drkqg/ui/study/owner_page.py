"""/owner: reports and exports. Every call has to bring the secret; there is no login to steal or to expire."""

import io
import secrets

import gradio as gr
from markupsafe import Markup

from drkqg.errors import DrkqgError
from drkqg.study.export import FORMATS
from drkqg.study.plot import plot
from drkqg.study.records import id_from
from drkqg.study.report import Report, build_reports
from drkqg.study.store import Store
from drkqg.study.tables import counts, heading, tables
from drkqg.ui.limits import Caller, Limits
from drkqg.ui.study.panel import Form, View, panel, part


class OwnerPage:
    def __init__(self, blocks: gr.Blocks, store: Store, secret: str | None, limits: Limits) -> None:
        self.store, self._secret, self.limits = store, secret, limits
        with blocks.route("Results", "/owner"), gr.Column(elem_classes="study-page"):
            panel("owner", self._handle, concurrency_limit=1)

    def _handle(self, form: Form, request: gr.Request) -> View:
        if form["action"] == "open":
            return View(part("owner", "sign_in"))
        self.limits.count(Caller.of(request), "calls to the owner's page")
        self._authorise(form["secret"])
        if chosen := FORMATS.get(form["action"]):
            file = io.StringIO(newline="")
            chosen.save(self.store, file)
            return View(download=(chosen.file_name, file.getvalue()))
        attentive_only = bool(form["attentive_only"])
        sections = [_section(report) for report in build_reports(self.store, attentive_only=attentive_only)]
        return View(part("owner", "page", sections, form["secret"], attentive_only))

    def _authorise(self, given: str) -> None:
        if not self._secret:
            raise DrkqgError("No owner secret is set, so nobody gets in: set DRKQG_OWNER_SECRET, or use drkqg report.")
        if not secrets.compare_digest(id_from(given), id_from(self._secret)):
            raise DrkqgError("That is not the owner secret.")


def _section(report: Report) -> Markup:
    figure = Markup(plot(report.systems))  # ElementTree has escaped its text.
    return Markup(part("owner", "section", heading(report), counts(report), tables(report), figure, report.worst))
