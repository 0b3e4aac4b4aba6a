"""A project folder: its project.toml, and where its products go."""

import json
import tomllib
import typing
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from raven_katydid.errors import KatydidError, UsageError
from raven_katydid.files import StrPath, absolute, read_text
from raven_katydid.project.recipes import overlaid, recipe_for
from raven_katydid.project.scenarios import changed_by
from raven_katydid.project.settings import PROJECT_FORMAT, Scenario, Settings, Source, TrainingSettings
from raven_katydid.wording import did_you_mean

PROJECT_FILE = "project.toml"


@dataclass(frozen=True)
class Project:
    folder: Path
    settings: Settings
    """With every path made absolute."""
    written: Mapping[str, Any]
    """project.toml as it stands, without the recipe's values."""
    products: Path
    """Gets the model. Only in an experiment is this not the project's own folder."""
    left_out: frozenset[Path] = frozenset()
    """Recordings that are kept for testing."""
    chosen: frozenset[str] = frozenset()
    """The training settings that the user gave, in project.toml or on the command line."""

    @property
    def prepared(self) -> Path:
        return self.folder / "prepared"

    @property
    def prepared_audio(self) -> Path:
        return self.prepared / "audio"

    @property
    def model(self) -> Path:
        return self.products / "model"

    @property
    def checkpoint(self) -> Path:
        return self.products / "checkpoint.npz"


def load_project(folder: StrPath, **training: object) -> Project:
    """Read `folder`/project.toml. Keywords that are not None replace keys of its [training] table."""
    folder = absolute(folder)
    path = folder / PROJECT_FILE
    if not path.is_file():
        raise UsageError(f"{folder}: holds no {PROJECT_FILE}. Make one with `raven-katydid init`.")
    try:
        written = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        hint = " Put Windows paths in 'single quotes'." if "\\" in str(error) or "hex" in str(error) else ""
        raise KatydidError(f"{path}: {error}.{hint}") from error
    if isinstance(version := written.get("format"), int) and version > PROJECT_FORMAT:
        raise KatydidError(f"{path}: was written by a newer raven-katydid (format {version}). Please upgrade.")
    settings = settings_from(written, place=str(path), network=training.get("network"))
    settings = _anchored(_with(settings, training), folder)
    chosen = {*written.get("training", ()), *(key for key, value in training.items() if value is not None)}
    return Project(folder, settings, written, folder, chosen=frozenset(chosen))


def portable(source: Source, folder: Path) -> Source:
    """What lies inside the project's folder is named relative to it, so that the two can move together."""

    def named(path: Path) -> Path:
        return path.relative_to(folder) if path.is_relative_to(folder) else path

    lists = {name: tuple(map(named, getattr(source, name))) for name in ("labels", "verdicts")}
    return source.model_copy(update={"path": named(source.path), **lists})


def as_toml(value: Any) -> str:
    return json.dumps(value, default=Path.as_posix, ensure_ascii=False)


def with_time_expansion(project: Project, time_expansion: int | None) -> Project:
    """`--time-expansion`, if it was given, replaces what every source and its recordings' metadata say."""
    if checked_time_expansion(time_expansion) is None:
        return project
    change = {"time_expansion": time_expansion}
    sources = tuple(source.model_copy(update=change) for source in project.settings.source)
    written = {**project.written, "source": [source | change for source in project.written["source"]]}
    return replace(project, settings=project.settings.model_copy(update={"source": sources}), written=written)


def checked_time_expansion(time_expansion: int | None) -> int | None:
    try:
        return Source(kind="field", path=Path(), time_expansion=time_expansion).time_expansion
    except ValidationError as error:
        raise UsageError(_explain(error.errors()[0], Source)) from error


def scenario_project(project: Project, scenario: Scenario, seed: int, products: Path, **training: object) -> Project:
    written = changed_by(scenario, dict(project.written), seed)
    settings = settings_from(written, place=f'{project.folder / PROJECT_FILE}, scenario "{scenario.name}"')
    return Project(project.folder, _anchored(_with(settings, training), project.folder), written, products)


def _with(settings: Settings, training: Mapping[str, object]) -> Settings:
    changes = {key: value for key, value in training.items() if value is not None}
    try:
        chosen = TrainingSettings.model_validate(settings.training.model_dump() | changes)
    except ValidationError as error:
        raise UsageError("\n".join(_explain(fault, TrainingSettings) for fault in error.errors())) from error
    return settings.model_copy(update={"training": chosen})


def settings_from(written: Mapping[str, Any], *, place: str, network: object = None) -> Settings:
    try:
        return Settings.model_validate(overlaid(recipe_for(written, network), written))
    except ValidationError as error:
        # A list whose only item is wrong also counts as too short, which would only confuse.
        faults = [fault for fault in error.errors() if fault["type"] != "too_short" or not fault["input"]]
        raise KatydidError("\n".join(f"{place}: {_explain(fault, Settings)}" for fault in faults)) from error


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return absolute(folder / value.expanduser())
    if isinstance(value, tuple):
        return tuple(_anchored(item, folder) for item in value)
    if isinstance(value, BaseModel):
        return value.model_copy(update={key: _anchored(item, folder) for key, item in value})
    return value


def _explain(fault: Mapping[str, Any], root: type[BaseModel]) -> str:
    location = fault["loc"]
    place = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in location).lstrip(".")
    if fault["type"] == "extra_forbidden":
        keys = list(_table_at(root, location[:-1]).model_fields)
        return f"{place} is not a setting. {did_you_mean(location[-1], keys)}"
    if fault["type"] == "literal_error":
        choices = fault["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"{place} cannot be {fault['input']!r}. {did_you_mean(str(fault['input']), choices)}"
    if fault["type"] == "missing":
        return f"{place} is missing."
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    given = "" if isinstance(fault["input"], Mapping) else f" is {fault['input']!r}"
    return f"{place}{given}: {cause.replace('a valid tuple', 'a list, in square brackets')}."


def _table_at(table: type[BaseModel], location: tuple[str | int, ...]) -> type[BaseModel]:
    for step in location:
        if isinstance(step, str):
            kind = table.model_fields[step].annotation
            table = (typing.get_args(kind) or (kind,))[0]
    return table
