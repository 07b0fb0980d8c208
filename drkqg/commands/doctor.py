"""`drkqg doctor`: checks each thing that the app needs, and says how to fix what is wrong."""

import logging
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from tempfile import TemporaryFile

import typer

from drkqg.errors import DrkqgError
from drkqg.settings import PIPELINE_FLAGS, Settings, takes

LEAST_FREE_BYTES = 100_000_000
QUESTION = "How far away is the Moon?"


@takes(*PIPELINE_FLAGS, "database", "backup_dir")
def doctor(settings: Settings) -> None:
    """Check the device, the model, each source and the storage."""
    logging.getLogger("drkqg.retrieval.retriever").setLevel(logging.ERROR)  # Its warnings are this command's results.
    checks: dict[str, Callable[[Settings], str]] = {"Device": _device, "Model": _model}
    checks |= {f"Source {n}": partial(_source, spec=spec) for n, spec in enumerate(settings.source or ["wikipedia"], 1)}
    checks["Storage"] = _storage
    healthy = True
    for name, check in checks.items():
        try:
            print(f"ok    {name}: {check(settings)}", flush=True)
        except DrkqgError as error:
            print(f"FAIL  {name}: {error}", flush=True)
            healthy = False
    raise typer.Exit(0 if healthy else 1)


def _device(settings: Settings) -> str:
    import torch

    if settings.device_map == "cpu":
        return "the CPU, as --device-map asks."
    if torch.cuda.is_available():
        return f"{torch.cuda.get_device_name()}, with torch {torch.__version__}."
    if settings.device_map.startswith("cuda"):
        raise DrkqgError(f"torch {torch.__version__} sees no GPU: install a CUDA build of it, or use --device-map cpu.")
    if shutil.which("nvidia-smi"):
        return f"the CPU. There is an NVIDIA driver, but torch {torch.__version__} cannot use it."
    return "the CPU." if settings.device_map == "auto" else f"{settings.device_map}, as --device-map asks."


def _model(settings: Settings) -> str:
    pipeline = replace(settings, source=["sample"]).open_pipeline()
    started = time.perf_counter()
    pipeline.reply(QUESTION, force_search=True)
    return f"{pipeline.model_version} loaded, and took {time.perf_counter() - started:.1f} s over a turn."


def _source(settings: Settings, spec: str) -> str:
    from drkqg.retrieval.client import contact
    from drkqg.retrieval.retriever import open_retriever

    retriever = open_retriever([spec], settings.data_dir)
    for cause in retriever.retrieve(QUESTION).failures.values():
        raise DrkqgError(f"{cause} Check its address and the connection, or choose another --source.")
    anonymous = spec.partition(":")[0] == "wikipedia" and not contact()
    advice = " Set DRKQG_CONTACT to your email address, or it will allow few requests." if anonymous else ""
    return f"{retriever.names[0]} can be searched.{advice}"


def _storage(settings: Settings) -> str:
    from drkqg.study.store import NEEDS_DURABLE_PLACE, Store

    store = Store(settings.data_dir, settings.database, settings.backup_dir)
    for folder, flag in ((settings.data_dir, "--data-dir"), (store.backup.folder, "--backup-dir")):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError as error:
            raise DrkqgError(f"Cannot write in {folder} ({error.strerror}): choose another {flag}.") from None
        if (free := shutil.disk_usage(folder).free) < LEAST_FREE_BYTES:
            raise DrkqgError(f"{folder} has {free // 10**6} MB free: make room, or choose another {flag}.")
    if not store.durable:
        raise DrkqgError(NEEDS_DURABLE_PLACE)
    return f"{store.engine.dialect.name} can be written, with its backup in {store.backup.folder}."
