"""Loads recipes and other settings from YAML files."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from dataset_scripts.errors import InputError, first_line

from .recipe import Recipe, ReplyRecipe, Settings, parse_recipe

logger = logging.getLogger(__name__)
RECIPES = Path(__file__).parent / "recipes"
LISTED = "The manual under docs/ lists the settings."
Kind = TypeVar("Kind", bound=Settings)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def load_recipe(recipe: str | os.PathLike[str], **overrides: Any) -> Recipe | ReplyRecipe:
    """Load a named recipe or a file, with ``overrides`` on top."""
    with _explain_refusal(f"recipe {recipe}"):
        return parse_recipe(_merge(_read_with_bases(os.fspath(recipe)), overrides))


def load_recipe_to_resume(
    recipe: str | os.PathLike[str], overrides: dict[str, Any], stored: dict[str, Any], stored_name: str | None
) -> Recipe | ReplyRecipe:
    """Load the recipe that a run began with, even if the one that ships under its name has changed since.

    What the user's own file and ``overrides`` say still goes on top, so that a changed command is noticed.

    Args:
        recipe: The name or the file that is given now.
        overrides: The settings that are given now.
        stored: The recipe in the run's state or record.
        stored_name: Its name, if that was stored.
    """
    todays = load_recipe(recipe, **({"split_rule": stored["split_rule"]} | overrides))
    if stored_name not in (None, Path(recipe).stem) or todays.model.head != stored["model"]["head"]:
        return todays  # Another recipe is asked for, and the run will refuse it if it differs.
    changes = _merge(_read_with_bases(os.fspath(recipe), skip_shipped=True), overrides)
    with _explain_refusal(f"recipe {recipe}"):
        begun = parse_recipe(_merge(stored, changes) | {"credits": todays.credits})
    if begun != todays:
        logger.info("The run keeps the recipe that it began with, which differs from today's %s.", recipe)
    return begun


def load_settings(kind: type[Kind], path: Path | None) -> Kind:
    """Load settings from a YAML file. Without one, return the defaults."""
    with _explain_refusal(str(path)):
        return kind.model_validate(_read_yaml(path, str(path)) if path else {})


@contextmanager
def _explain_refusal(place: str) -> Iterator[None]:
    """Turn a refusal of settings into one line."""
    try:
        yield
    except ValidationError as error:
        problems = error.errors()
        # A mistyped name also leaves the right one missing, and is the more useful to name.
        problem = next((problem for problem in problems if problem["type"] == "extra_forbidden"), problems[0])
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"].lower()
        setting = ".".join(map(str, problem["loc"]))
        raise InputError(f'{place}, "{setting}": {cause}. {LISTED}') from error


def _read_yaml(path: Path, name: str) -> dict[str, Any]:
    try:
        settings = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{name}, line {mark.line + 1}" if mark else name
        cause = getattr(error, "problem", None) or first_line(error)
        raise InputError(f"{place}: not valid YAML ({cause}). Mend the file.") from error
    if not isinstance(settings, dict):
        raise InputError(f'{name}: expected "setting: value" lines. {LISTED}')
    return settings


def _read_with_bases(name: str, visited: tuple[Path, ...] = (), skip_shipped: bool = False) -> dict[str, Any]:
    """Read a recipe on top of its ``base``. A base that is a file lies relative to the file that names it."""
    if name in recipe_names():
        if skip_shipped:
            return {}
        path = RECIPES / f"{name}.yaml"
    else:
        path = visited[-1].parent / name if visited else Path(name)
    if not path.is_file():
        raise InputError(f"{name}: unknown recipe. Use a YAML file or one of: {', '.join(recipe_names())}.")
    if path.resolve() in visited:
        raise InputError(f'recipe {name}: its "base" leads back to itself. Name another base.')
    settings = _read_yaml(path, name)
    if base := settings.pop("base", None):
        return _merge(_read_with_bases(str(base), (*visited, path.resolve()), skip_shipped), settings)
    return settings


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(name), dict):
            value = _merge(base[name], value)
        merged[name] = value
    return merged
