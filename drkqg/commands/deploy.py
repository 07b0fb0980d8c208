"""`drkqg deploy`: uploads the app to a Hugging Face Space."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from drkqg.errors import DrkqgError
from drkqg.settings import Settings, takes

CHECKOUT = Path(__file__).parents[2]

# Only what is named here leaves this machine, so a stray secret or database cannot.
PUBLISHED = (
    *("app.py", "requirements.txt", "README.md", "CHANGELOG.md", "LICENSE"),
    *("docs/*.md", "assets/*.png", "assets/*.gif"),
    *(f"drkqg/**/*.{suffix}" for suffix in ("py", "css", "js", "html")),
    *(f"drkqg/bundled/**/{name}" for name in ("*.safetensors", "drkqg.json", "sample.jsonl", "study.toml")),
)


@takes("data_dir")
def deploy(
    settings: Settings,
    space: Annotated[str, typer.Argument(help="The Space to create or update.", metavar="OWNER/NAME")],
    hardware: Annotated[
        str | None, typer.Option(help="For a new Space. A free account needs zero-a10g, which is ZeroGPU.")
    ] = None,
    private: Annotated[bool, typer.Option("--private", help="Make a new Space private.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and upload nothing.")] = False,
) -> None:
    """Upload the app to a Hugging Face Space."""
    if len(list(filter(None, space.split("/")))) != 2:
        raise DrkqgError(f'Name the Space as OWNER/NAME, not "{space}".')
    files = published_files(CHECKOUT, settings.data_dir)
    if dry_run:
        size = sum((CHECKOUT / file).stat().st_size for file in files)
        print(*files, f"{len(files)} files, {size / 10**6:.1f} MB, would go to {space}.", sep="\n")
        return
    with tempfile.TemporaryDirectory() as folder:
        copy_files(files, Path(folder))
        print(f"The Space is building at {_upload(Path(folder), space, hardware, private)}")


def published_files(checkout: Path, data_dir: Path) -> list[Path]:
    if not (checkout / "app.py").is_file():
        raise DrkqgError("drkqg deploy uploads a clone of the repository: run `python -m drkqg deploy` inside one.")
    # With the data folder at or above the checkout, the patterns alone keep its files out.
    private = None if checkout.resolve().is_relative_to(data_dir.resolve()) else data_dir.resolve()
    return sorted(
        file.relative_to(checkout)
        for file in {file for pattern in PUBLISHED for file in checkout.glob(pattern)}
        if not (file.is_symlink() or file.name.startswith(".") or private in file.resolve().parents)
    )


def copy_files(files: list[Path], folder: Path) -> None:
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(CHECKOUT / file, folder / file)


def _upload(folder: Path, space: str, hardware: str | None, private: bool) -> str:
    from huggingface_hub import HfApi, SpaceHardware, get_token
    from huggingface_hub.errors import HfHubHTTPError, HTTPError

    if not get_token():
        raise DrkqgError("Log in to Hugging Face first: run `hf auth login`, or set HF_TOKEN.")
    hub = HfApi()
    try:
        machine = SpaceHardware(hardware) if hardware else None
        url = hub.create_repo(
            space, repo_type="space", space_sdk="gradio", space_hardware=machine, private=private, exist_ok=True
        )
        hub.upload_folder(
            repo_id=space,
            repo_type="space",
            folder_path=folder,
            delete_patterns="drkqg/*",  # An old module or weight file would still be loaded.
            commit_message="Deploy DRKQG",
        )
    except HfHubHTTPError as error:
        cause = (error.server_message or f"HTTP {error.response.status_code}").rstrip(".")
        fix = "Check that the token can write there. A free account needs --hardware zero-a10g."
        raise DrkqgError(f"Hugging Face refused {space} ({cause}). {fix}") from error
    except (HTTPError, OSError, RuntimeError) as error:
        raise DrkqgError(f"The upload to {hub.endpoint} failed ({error}): check the connection.") from error
    except ValueError as error:
        raise DrkqgError(f"{space} cannot be deployed: {' '.join(str(error).split()).rstrip('.')}.") from error
    return str(url)
