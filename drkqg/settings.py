"""Every setting, declared once: each field of `Settings` is both a flag and a DRKQG_* variable."""

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from drkqg.pipeline import Pipeline


def _flag(name: str, description: str, metavar: str | None = None, **options: Any) -> Any:
    variable = "DRKQG_" + name.removeprefix("--").replace("-", "_").upper()
    return typer.Option(name, envvar=variable, help=description, metavar=metavar, **options)


def _several(context: typer.Context, flag: typer.CallbackParam, values: list[str] | None) -> list[str] | None:
    """Split a repeatable flag's variable at semicolons. Typer splits at spaces, which paths and passwords have."""
    origin = context.get_parameter_source(str(flag.name))
    if origin is None or origin.name != "ENVIRONMENT":
        return values
    return [value.strip() for value in os.environ[str(flag.envvar)].split(";") if value.strip()]


@dataclass(frozen=True)
class Settings:
    source: Annotated[
        list[str] | None,
        _flag(
            "--source",
            "Where to search: wikipedia (the default), wikipedia:LANG, an api.php URL, an index, documents, "
            "a .zim file, web, searxng:URL or sample. Repeat it for several.",
            "SOURCE",
            callback=_several,
        ),
    ] = None
    model: Annotated[
        str | None,
        _flag(
            "--model", "A trained model's folder or Hub name, prompted:NAME or echo. The default is bundled.", "MODEL"
        ),
    ] = None
    data_dir: Annotated[Path, _flag("--data-dir", "The folder for all that the app writes.", "DIR")] = Path(
        "drkqg-data"
    )
    device_map: Annotated[str, _flag("--device-map", "Where accelerate puts the model, such as cpu.", "MAP")] = "auto"
    eight_bit: Annotated[bool, _flag("--8bit", "Load the model in 8 bits, through bitsandbytes.")] = False
    plain: Annotated[bool, _flag("--plain", "Run the PyTorch model instead of the int8 fast path.")] = False

    host: Annotated[
        str | None, _flag("--host", "The address to listen on. The default is this machine only.", "ADDRESS")
    ] = None
    port: Annotated[
        int | None, _flag("--port", "The default is the first free one from 7860.", "PORT", min=1, max=65535)
    ] = None
    share: Annotated[bool, _flag("--share", "Open a public link through Gradio's tunnel, for up to a week.")] = False
    auth: Annotated[
        list[str] | None, _flag("--auth", "Ask for a login. Repeat it for several.", "USER:PASSWORD", callback=_several)
    ] = None
    mcp: Annotated[bool, _flag("--mcp", "Also offer the chat as an MCP tool.")] = False
    rate_limit: Annotated[
        int, _flag("--rate-limit", "The messages, and the ratings, that a visitor may send a minute.", "N", min=1)
    ] = 1000
    queue_size: Annotated[
        int, _flag("--queue-size", "The messages that may await a reply. Others are told so.", "N", min=1)
    ] = 100

    database: Annotated[
        str | None, _flag("--database", "A PostgreSQL URL. The default is SQLite in the data folder.", "URL")
    ] = None
    backup_dir: Annotated[
        Path | None, _flag("--backup-dir", "A durable folder that gets a copy of each stored record.", "DIR")
    ] = None
    study: Annotated[str | None, _flag("--study", "Run a rating study: its config file, or default.", "FILE")] = None
    owner_secret: Annotated[
        str | None, _flag("--owner-secret", "Opens reports and exports on the web. Unset, nobody gets in.", "SECRET")
    ] = None

    @property
    def uploads_dir(self) -> Path:
        return self.data_dir / "tmp" / "served"

    def open_pipeline(self) -> "Pipeline":
        from drkqg.pipeline import Pipeline

        return Pipeline(
            self.source or None,
            self.model,
            data_dir=self.data_dir,
            device_map=self.device_map,
            eight_bit=self.eight_bit,
            plain=self.plain,
        )


ALL_FLAGS = tuple(field.name for field in fields(Settings))
PIPELINE_FLAGS = ("source", "model", "data_dir", "device_map", "eight_bit", "plain")


def takes(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the flags of these fields. They reach it as its `settings` parameter."""
    declared = inspect.signature(Settings).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            settings = Settings(**{name: arguments.pop(name) for name in names})
            command(settings=settings, **arguments)

        own = [p for p in inspect.signature(command, eval_str=True).parameters.values() if p.name != "settings"]
        parameters = [*own, *(declared[name] for name in names)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate
