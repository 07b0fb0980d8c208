"""`drkqg deploy`, `drkqg doctor`, downloads and ZeroGPU."""

import multiprocessing
import os
from importlib.metadata import version
from pathlib import Path

import pytest
from huggingface_hub import SpaceCard

from benchmarks.driver import share_fast_cache
from drkqg import Passage, Pipeline
from drkqg.commands.deploy import CHECKOUT, published_files
from drkqg.model.echo import Echo
from drkqg.model.interface import Query
from drkqg.model.turnstile import in_turn
from drkqg.retrieval.reranker import load_reranker
from drkqg.ui.zero_gpu import GpuFirst
from tests.app.hub_stand_in import Hub
from tests.retrieval.stand_in import StandIn


@pytest.fixture
def hub():
    with Hub() as hub:
        yield hub


def test_the_readme_describes_a_space():
    card = SpaceCard.load(CHECKOUT / "README.md").data
    assert (card.sdk, card.python_version) == ("gradio", "3.12")
    assert card.sdk_version.partition(".")[0] == version("gradio").partition(".")[0]
    assert (CHECKOUT / card.app_file).is_file()
    assert len(card.short_description) <= 60


def test_deploy_uploads_the_whole_package_and_what_the_dry_run_listed(hub):
    listed = hub.run("deploy", "ann/bot", "--dry-run").stdout.splitlines()[:-1]
    assert hub.paths == []
    hub.files = {"drkqg/bundled/model/old.safetensors": b"", ".gitattributes": b""}
    done = hub.run("deploy", "ann/bot", "--hardware", "zero-a10g")
    assert done.stdout == f"The Space is building at {hub.url}/spaces/ann/bot\n", done.stderr
    assert {
        "name": "bot",
        "organization": "ann",
        "sdk": "gradio",
        "hardware": "zero-a10g",
    }.items() <= hub.created.items()
    assert hub.files == {name: (CHECKOUT / name).read_bytes() for name in listed} | {".gitattributes": b""}
    package = [file for file in (CHECKOUT / "drkqg").rglob("*") if file.is_file()]
    assert {file.suffix for file in package if str(file.relative_to(CHECKOUT)) not in listed} <= {".pyc", ".typed"}


def test_a_refused_deploy_says_why(hub):
    hub.refusal = "This needs a paid plan."
    done = hub.run("deploy", "ann/bot")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "paid plan" in done.stderr
    assert "--hardware" in done.stderr


def test_data_and_secrets_are_never_published(tmp_path):
    kept_back = [
        ".env",
        "token",
        "drkqg-data/drkqg.sqlite",
        "drkqg/.env",
        "drkqg/bundled/key.json",
        "drkqg/data/a.html",
    ]
    for name in ["app.py", *kept_back]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "drkqg" / "link.py").symlink_to(tmp_path / "token")
    assert published_files(tmp_path, tmp_path / "drkqg" / "data") == [Path("app.py")]


def test_once_the_models_are_cached_the_doctor_passes_without_the_hub(hub, tmp_path):
    share_fast_cache(tmp_path)
    Pipeline("sample", data_dir=tmp_path)
    done = hub.run("doctor", "--source", "sample", "--data-dir", tmp_path)
    assert [line.partition(":")[0] for line in done.stdout.splitlines()] == [
        f"ok    {name}" for name in ("Device", "Model", "Source 1", "Storage")
    ]
    assert (done.returncode, hub.paths) == (0, [])


def test_the_doctor_says_how_to_fix_each_fault(hub, tmp_path):
    load_reranker()  # Into the cache, since the stand-in serves no model.
    with StandIn() as wiki:
        wiki.fault = lambda handler: handler.reply(404)
        flags = ["--source", wiki.api, "--source", "sample", "--model", "ann/model", "--device-map", "cpu"]
        done = hub.run("doctor", *flags, "--data-dir", tmp_path, SPACE_ID="ann/bot")
    _, model, wiki, sample, storage = done.stdout.splitlines()
    assert done.returncode == 1
    assert "Downloading ann/model" in done.stderr
    assert model.startswith("FAIL") and f"connection to {hub.url}" in model
    assert wiki.startswith("FAIL") and "check the address of its api.php" in wiki
    assert sample.startswith("ok")
    assert storage.startswith("FAIL") and "DRKQG_BACKUP_DIR" in storage


class SignsWithItsProcess(Echo):
    @in_turn
    def write_query(self, message, history, force_search=False):
        return Query(str(os.getpid()))

    def write_reply(self, *arguments):
        reply = super().write_reply(*arguments)
        return reply._replace(sentences=(sentence for sentence in reply.sentences))


@pytest.mark.filterwarnings("ignore:This process")
def test_a_forked_worker_answers_until_the_quota_is_out_and_then_the_cpu_does():
    quota = ["a query", "a reply"]

    def borrow(work):
        def run(*arguments, **options):
            quota.pop()
            result, sender = multiprocessing.Pipe()
            worker = multiprocessing.get_context("fork").Process(
                target=lambda: sender.send(work(*arguments, **options)), daemon=True
            )
            worker.start()
            answer = result.recv() if result.poll(20) else None
            worker.kill()
            return answer

        return run

    plain = SignsWithItsProcess()
    here = plain.write_query("", []).text
    model = GpuFirst(plain, plain, borrow)
    assert model.write_query("Hello", []).text != here
    assert model.write_reply("", [], "query", [Passage(text="It is so.")]).sentences == ["It is so."]
    assert model.write_query("Hello", []).text == here
