"""What several commands need."""

from typing import TYPE_CHECKING

from drkqg.settings import Settings

if TYPE_CHECKING:
    from drkqg.pipeline import Pipeline


def open_pipeline(settings: Settings) -> "Pipeline":
    from drkqg.pipeline import Pipeline

    return Pipeline(
        settings.source or None,
        settings.model,
        data_dir=settings.data_dir,
        device_map=settings.device_map,
        eight_bit=settings.eight_bit,
        plain=settings.plain,
    )
