"""A study's config file. Whatever it leaves out comes from the bundled one, which is the paper's protocol."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)

from drkqg.dialogue import Passage, Turn
from drkqg.errors import DrkqgError
from drkqg.study.scales import SCALES, SCORES

DEFAULT = "default"
Text = Annotated[str, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


class SystemConfig(Section):
    """A model and its sources. Each is the app's own unless named; an empty list of sources is no retrieval."""

    name: Text
    model: Text | None = None
    source: Text | list[Text] | None = None


class Check(Section):
    """A reply whose right scores are known."""

    message: Text
    title: Text
    passage: Text
    reply: Text
    expect: Annotated[dict[str, float], Field(min_length=1)]

    @field_validator("expect")
    @classmethod
    def _is_on_the_scales(cls, expect: dict[str, float]) -> dict[str, float]:
        if not all(name in SCALES and score in SCORES for name, score in expect.items()):
            raise ValueError(f"it takes scores of 0, 0.5 or 1 for any of {', '.join(SCALES)}")
        return expect

    @property
    def turn(self) -> Turn:
        knowledge = [Passage(title=self.title, text=self.passage)]
        return Turn(user=self.message, query=self.message, knowledge=knowledge, response=self.reply, status="answered")


class StudyConfig(Section):
    name: Text
    title: Text
    instructions: Text
    consent: Text
    topics: Annotated[list[Text], Field(min_length=1)]
    turns: PositiveInt
    sessions_per_topic: PositiveInt
    raters_per_reply: PositiveInt
    conversations_per_rater: PositiveInt
    hold_hours: PositiveFloat
    completion_code: str
    compare: bool
    systems: Annotated[list[SystemConfig], Field(min_length=1)]
    checks: list[Check]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        for what, names in (("topics", self.topics), ("systems' names", [system.name for system in self.systems])):
            if len(set(names)) < len(names):
                raise ValueError(f"the {what} must all differ")
        if self.compare and len(self.systems) < 2:
            raise ValueError("compare needs at least two systems")
        return self


def read_config(name: str) -> StudyConfig:
    """The study in the file `name`, or the bundled one."""
    settings = tomllib.loads(files("drkqg").joinpath("bundled/study.toml").read_text(encoding="utf-8"))
    settings["name"] = Path(name).stem
    if name != DEFAULT:
        if not (own := _read_toml(Path(name))):
            raise DrkqgError(f"The study file {name} sets nothing; for the paper's protocol, use --study {DEFAULT}.")
        settings |= own
    try:
        return StudyConfig.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part}: " if isinstance(part, str) else f"number {part + 1}: " for part in problem["loc"])
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        raise DrkqgError(f"The study file {name} is wrong: {place}{cause.removeprefix('Value error, ')}.") from error


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DrkqgError(f"The study file {path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise DrkqgError(f"The study file {path} is not UTF-8; save it in that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise DrkqgError(f"The study file {path} is not valid TOML: {error}.") from error
