"""A study: a task, its settings and the grid to train it on."""

import difflib
import itertools
import json
import os
import re
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hpsearch.errors import UserError, unknown
from hpsearch.options import TrainOptions
from hpsearch.readers.names import RESERVED, canonical
from hpsearch.readers.textfiles import read_text
from hpsearch.table.cache import MOST_RUNS, Grid
from hpsearch.table.secrets import without_secrets
from hpsearch.tasks.built_in import TASKS, TaskEntry
from hpsearch.tasks.task import Fit, Params
from hpsearch.training import sampling
from hpsearch.training.naming import study_arguments
from hpsearch.workers.progress import say

# token = ["cls", "mean"] is a fair parameter.
_SHORTEST_SECRET = 12
_BUNDLED = Path(__file__).with_name("studies")
_KEYS = ("task", "command", "description", "seeds", "settings", "grid", "samples", "space")
_LIKE_LIST = re.compile(r"^\[|,")
_LIKE_NUMBER = re.compile(r"[-+]?\.?\d")

type GridLike = Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Iterable[Any]]]


@dataclass(frozen=True)
class Study:
    name: str
    task: str | Fit
    grid: Grid
    settings: Params
    seeds: int = 1
    description: str = ""
    folder: Path = Path()
    """Where a task's file is looked for."""
    added: tuple[str, ...] = ()
    """The settings that only --set names."""
    space: Params | None = None
    """What `grid` was made from: by drawing so many `samples`, or without them of its levels."""
    samples: int | None = None
    is_command: bool = False
    """Whether `task` is a command line."""
    arguments: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if type(self.seeds) is not int or self.seeds < 1:
            raise UserError(f"seeds must be a whole number above 0, not {self.seeds!r}.")
        for name in self.settings:
            if all(name in block for block in self.grid):
                raise UserError(f"{name} is in both the settings and the grid. Keep one.")

    @property
    def built_in(self) -> TaskEntry | None:
        return TASKS.get(self.task) if isinstance(self.task, str) and not self.is_command else None

    def overridden(self, overrides: Params, samples: int | None = None) -> Study:
        """Apply --set and --samples. A name that is no parameter of the grid is a setting."""
        if samples and not self.space:
            raise UserError("samples needs a [space] to draw from, and this study has a [grid].")
        for name, value in overrides.items():
            self._check_override(name, value)
        axes = {
            name: value if isinstance(value, list) else [value]
            for name, value in overrides.items()
            if any(name in block for block in self.grid)
        }
        samples = samples or self.samples
        if self.space:
            space = _checked_space(self.space | axes)
            grid = _grid_of(space, samples)
        else:
            space = None
            grid = [{name: axes.get(name, block[name]) for name in block} for block in self.grid]
        settings = {name: value for name, value in overrides.items() if name not in axes}
        added = tuple(name for name in settings if name not in self.settings)
        return replace(
            self,
            grid=checked_grid(grid),
            settings=self.settings | settings,
            added=added,
            space=space,
            samples=samples,
        )

    def for_tuning(self) -> Study:
        """Return the study with all that a searcher may choose as its grid."""
        return replace(self, grid=levels_of(self.space), space=None) if self.space else self

    def _check_override(self, name: str, value: Any) -> None:
        """Refuse a mistyped number or list, which --set has read as text."""
        if not isinstance(value, str):
            return
        present = [planned for block in self.grid for planned in block.get(name, [])]
        takes_list = bool(present)
        if not present:
            if name not in self.settings or isinstance(self.settings[name], str):
                return
            present = [self.settings[name]]
            takes_list = isinstance(self.settings[name], list)
        texts = [text for text in present if isinstance(text, str)]
        meant_as_list = _LIKE_LIST.search(value) and not any(map(_LIKE_LIST.search, texts))
        meant_as_number = _LIKE_NUMBER.match(value) and not texts
        if meant_as_list or meant_as_number:
            mend = "Give one value, as the study writes it"
            if takes_list:
                mend = f"Write a list as --set '{name}=[0.5,0.6]', or '{name}=[\"a\",\"b\"]'"
            raise UserError(f"{name} would be the one text {value!r}. {mend}.")

    def check_added(self, words: Collection[str]) -> None:
        """Catch a misspelt --set. `words` are those of the task's code."""
        known = [*self.settings, *(name for block in self.grid for name in block)]
        plain = {canonical(name): name for name in known if name not in self.added}
        for name in self.added:
            if name in words:
                continue
            for near in difflib.get_close_matches(canonical(name), plain, 1, cutoff=0.85):
                # beta1 and beta2 are two settings.
                if re.findall(r"\d+", near) == re.findall(r"\d+", name):
                    raise UserError(
                        f"Neither the study nor the task's code has a setting {name}. "
                        f"Did you mean {plain[near]!r}?"
                    )
            if isinstance(self.task, str):
                say(f"Neither the study nor the task's code names {name}, so it may do nothing")


def make_study(
    task: Fit | str | os.PathLike[str],
    grid: GridLike | None,
    out: Path | None,
    options: TrainOptions,
) -> Study:
    """Make a study from a task and its grid, or read one by its file or name, and apply options."""
    if grid is not None:
        name = out.name if out else getattr(task, "__name__", "study")
        space = _checked_space(grid) if options.samples else None
        blocks = _grid_of(space, options.samples) if space else checked_grid(grid)
        study = Study(name, task if callable(task) else str(task), blocks, {}, space=space)
    elif callable(task):
        raise UserError('Give the grid too, such as train(fit, {"lr": [0.1, 0.01]}).')
    else:
        study = read_study(Path(task))
    settings = {name: _plain(value) for name, value in (options.settings or {}).items()}
    if grid is None and not callable(task):
        study = replace(study, arguments=tuple(study_arguments(Path(task), settings, out)))
    return replace(study.overridden(settings, options.samples), seeds=options.seeds or study.seeds)


def read_study(source: str | Path) -> Study:
    """Read a TOML file, or the bundled study of this name."""
    bundled = {path.stem: path for path in sorted(_BUNDLED.glob("*.toml"))}
    path = Path(source) if Path(source).is_file() else bundled.get(str(source))
    if path is None:
        raise unknown("study file or bundled study", str(source), bundled)
    try:
        content = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}.") from error
    for key in content:
        if key not in _KEYS:
            raise unknown("top-level key of a study", key, _KEYS)
    is_command = "command" in content
    if is_command and "task" in content:
        raise UserError(f"{path} has both a task and a command. Keep one.")
    task = content.get("command" if is_command else "task")
    settings = content.get("settings", {})
    forms = {"grid"}, {"space"}, {"samples", "space"}
    has_points = content.keys() & {"grid", "samples", "space"} in forms
    if not isinstance(task, str) or not isinstance(settings, dict) or not has_points:
        raise UserError(
            f'{path} needs a line such as task = "sentiment" or command = "python train.py", and '
            "either a [grid] table, or a line such as samples = 200 and a [space] table."
        )
    if task in TASKS and not is_command:
        settings |= {
            name: str(path.parent / Path(settings[name]).expanduser())
            for name in TASKS[task].path_settings
            if isinstance(settings.get(name), str)
        }
    space = _checked_space(content["space"]) if "space" in content else None
    samples = content.get("samples")
    grid = _grid_of(space, samples) if space else checked_grid(content["grid"])
    seeds = content.get("seeds", 1)
    description = str(content.get("description", ""))
    study = Study(path.stem, task, grid, settings, seeds, description, path.parent)
    return replace(study, space=space, samples=samples, is_command=is_command)


def checked_grid(grid: GridLike) -> Grid:
    blocks: Sequence[Any] = grid if isinstance(grid, list | tuple) else [grid]
    if not blocks or not all(isinstance(block, Mapping) and block for block in blocks):
        raise UserError("The grid must give each parameter's values, such as lr = [0.1, 0.01].")
    return [{name: _checked_values(name, block[name]) for name in block} for block in blocks]


def _grid_of(space: Params, samples: int | None) -> Grid:
    return levels_of(space) if samples is None else sampling.draw(space, samples)


def levels_of(space: GridLike) -> Grid:
    """Return the grid of a space, or of a list of them, with many values for each range."""
    blocks: Sequence[Any] = space if isinstance(space, list | tuple) else [space]
    return [sampling.levels(_checked_space(block)) for block in blocks]


def _checked_space(space: Any) -> Params:
    if not isinstance(space, Mapping) or not space:
        raise UserError("A space must give each parameter's range, distribution or values.")
    checked = {}
    for name, axis in space.items():
        if isinstance(axis, tuple):
            sampling.refuse_bounds(name, _plain(axis))
        is_drawn = sampling.is_distribution(axis)
        checked[name] = _plain(axis) if is_drawn else _checked_values(name, axis)
    return checked


def _checked_values(name: str, values: Any) -> list[Any]:
    if sampling.is_distribution(values):
        raise UserError(
            f"A grid needs a list of values for {name}. To draw them from a range or a "
            "distribution, give samples = 200, and in a study call the table [space]."
        )
    if name in RESERVED:
        raise UserError(f"{name} cannot name a parameter: tables reserve it. Rename it.")
    if isinstance(values, Set):
        # A set of text has another order in each process.
        values = sorted(values, key=lambda value: repr(_plain(value)))
    listed = isinstance(values, Iterable) and not isinstance(values, str)
    values = list(itertools.islice(values, MOST_RUNS + 1)) if listed else []
    if not values:
        raise UserError(f"The grid needs a list of values for {name}, such as {name} = [1, 2].")
    if len(values) > MOST_RUNS:
        raise UserError(f"{name} has more values than the limit of {MOST_RUNS:,} runs. Use fewer.")
    plain = [_plain(value) for value in values]
    texts = [
        value
        for value in plain
        if len(str(value)) >= _SHORTEST_SECRET and not isinstance(value, int | float)
    ]
    if any(without_secrets({name: text}) != {name: text} for text in texts):
        raise UserError(
            f"{name} looks like a key or a password, and a grid's values are stored and shown. "
            "Make it a setting, which is kept secret, or rename it."
        )
    try:
        json.dumps(plain, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UserError(
            f"The values of {name} must be finite numbers, text, true, false or lists: {error}."
        ) from error
    return plain


def _plain(value: Any) -> Any:
    """Return a value with Python's own numbers for NumPy's, and text for a path."""
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
