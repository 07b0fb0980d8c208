"""Rehearses a Space's build, then installs a wheel and a git clone, and has each answer a question in a browser.

python -m benchmarks.installs WORK_FOLDER --python python3.12

It downloads gigabytes, CUDA included, so CI does not run it. The installs reuse the Space's dependencies.
"""

import os
import shutil
import subprocess
from pathlib import Path

import typer
from huggingface_hub import SpaceCard
from playwright.sync_api import Browser, expect

from benchmarks.driver import Server, chromium, free_port, say, visit
from benchmarks.space_stand_in import A_GPU, NO_QUOTA, surroundings
from drkqg.commands.deploy import CHECKOUT, copy_files, published_files

ZERO_GPU_TORCH = "torch<=2.11.0"  # The newest that ZeroGPU takes.
SPACE = {"SYSTEM": "spaces", "SPACE_ID": "owner/drkqg", "SPACE_HOST": "owner-drkqg.example"}


def ask(browser: Browser, url: str, what: str) -> None:
    page = visit(browser.new_page(), url)
    say(page, "Where was Marie Curie born?")
    expect(page.locator(".reply[data-status=answered]")).to_contain_text("Warsaw")
    print(f"{what}: {page.locator('.reply').inner_text()}", flush=True)
    page.close()


def app(work: Path, folder: Path, command: list[object], *flags: object, **env: str) -> Server:
    """In `folder`, where nothing of the checkout can be imported."""
    return Server(work, "--data-dir", work / "data", *flags, command=command, cwd=folder, env=env, echo=False)


def run_space(browser: Browser, work: Path, python: Path) -> None:
    port = free_port()

    def space(*flags: object, **env: str) -> Server:
        return app(work, work / "space", [python, "app.py"], "--port", port, *flags, **SPACE, **env)

    with surroundings(f"http://127.0.0.1:{port}") as around:
        with space():
            ask(browser, around.url, "A Space with a CPU")
        zero_gpu = {
            "SPACES_ZERO_GPU": "true",
            "SPACES_ZERO_DEVICE_API_URL": f"{around.url}scheduler",
            "ZEROGPU_OFFLOAD_DIR": str(work / "tensors"),
            "ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(work / "nothing"),  # Or it deletes models from this machine's cache.
            "ZEROGPU_PROC_SELF_CGROUP_PATH": str(work / "cgroup"),
        }
        (work / "cgroup").write_text("1:devices:/space\n0::/space\n")
        with space(**zero_gpu):
            for around.schedule, what in ((NO_QUOTA, "no quota left"), (A_GPU, "a GPU that fails")):
                ask(browser, around.url, f"ZeroGPU, with {what}")
                print(f"  The scheduler has had: {dict(around.scheduler_calls)}")
        emulation = [python, Path(__file__).with_name("emulated_gpu.py"), work / "data" / "fast"]
        subprocess.run(emulation, env=os.environ | zero_gpu | {"PYTHONPATH": str(work / "space")}, check=True)
        around.scheduler_calls.clear()
        with space("--study", "default", "--backup-dir", work / "bucket", **zero_gpu):
            ask(browser, around.url, "ZeroGPU, in a study")
            print(f"  The scheduler has had: {dict(around.scheduler_calls)}")


def main(work: Path, python: str = "python3.12") -> None:
    os.environ.pop("PYTHONPATH", None)
    work = work.resolve()
    programs = work / "venv" / "bin"

    def pip(*arguments: object) -> None:
        subprocess.run([programs / "pip", "--quiet", *map(str, arguments)], cwd=work, check=True)

    for stale in ("space", "wheel", "elsewhere"):
        shutil.rmtree(work / stale, ignore_errors=True)
        (work / stale).mkdir(parents=True)
    subprocess.run([python, "-m", "venv", work / "venv"], check=True)
    metadata = SpaceCard.load(CHECKOUT / "README.md").data
    requirements = shutil.copy(CHECKOUT / "requirements.txt", work)  # Alone: a Space has no code yet.
    pip("install", "-r", requirements, f"gradio[oauth,mcp]=={metadata['sdk_version']}", "spaces", ZERO_GPU_TORCH)
    copy_files(published_files(CHECKOUT, CHECKOUT / "drkqg-data"), work / "space")

    with chromium() as browser:
        run_space(browser, work, programs / "python")
        shutil.rmtree(CHECKOUT / "build", ignore_errors=True)  # setuptools would pack its stale files.
        pip("wheel", "--no-deps", "--wheel-dir", work / "wheel", CHECKOUT)
        for what, package in (("A wheel", *(work / "wheel").iterdir()), ("A clone", f"git+file://{CHECKOUT}")):
            pip("install", package)
            with app(work, work / "elsewhere", [programs / "drkqg", "serve"]) as server:
                ask(browser, server.url, what)
            pip("uninstall", "--yes", "drkqg")


if __name__ == "__main__":
    typer.run(main)
