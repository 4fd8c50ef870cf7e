"""Loads recipes and other settings from YAML files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from dataset_scripts.errors import InputError, first_line

from .recipe import Recipe, ReplyRecipe, Settings, parse_recipe

RECIPES = Path(__file__).parent / "recipes"
VERSION_1_RECIPES = RECIPES / "earlier/version-1.yaml"
SHIPPED_BASES = "shipped recipes"  # Their key in a run's settings.
RecipeFiles = dict[str, dict[str, Any]]  # What each file holds, by the recipe's name.
LISTED = "The manual under docs/ lists the settings."
Kind = TypeVar("Kind", bound=Settings)


def recipe_names() -> list[str]:
    return sorted(path.stem for path in RECIPES.glob("*.yaml"))


def load_recipe(recipe: str | os.PathLike[str], **overrides: Any) -> Recipe | ReplyRecipe:
    """Load a named recipe or a file, with ``overrides`` on top."""
    with _explain_refusal(f"recipe {recipe}"):
        return parse_recipe(_merge(_merge_chain(_read_chain(recipe, {})), overrides))


def read_shipped_bases(recipe: str | os.PathLike[str]) -> RecipeFiles:
    """Return the shipped recipes that a recipe builds on, for a run to store. Credits are no part of a run."""
    return {name: settings for name, settings in _read_chain(recipe, {}) if name in recipe_names()}


def load_recipe_to_resume(
    recipe: str | os.PathLike[str], overrides: dict[str, Any], run_settings: dict[str, Any]
) -> Recipe | ReplyRecipe:
    """Load a recipe on top of the shipped ones as they were when a run began.

    So a later release's recipes change nothing, while a changed command or file is noticed.

    Args:
        recipe: The name or the file that is given now.
        overrides: The settings that are given now.
        run_settings: The settings in the run's state or record.
    """
    bases = run_settings.get(SHIPPED_BASES) or _read_yaml(VERSION_1_RECIPES, VERSION_1_RECIPES.name)
    settings = {"split_rule": run_settings["recipe"]["split_rule"]} | _merge_chain(_read_chain(recipe, bases))
    with _explain_refusal(f"recipe {recipe}"):
        begun = parse_recipe(_merge(settings, overrides))
    return begun.model_copy(update={"credits": load_recipe(recipe, **overrides).credits})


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


def _read_chain(recipe: str | os.PathLike[str], earlier: RecipeFiles) -> list[tuple[str, dict[str, Any]]]:
    """Return the name and the settings of a recipe, of its ``base``, and so on.

    A base that is a file lies relative to the file that names it. ``earlier`` takes the place of shipped recipes.
    """
    chain, visited, folder = [], set(), Path()
    name: Any = os.fspath(recipe)
    while name:
        name = str(name)
        path = RECIPES / f"{name}.yaml" if name in recipe_names() else folder / name
        if not path.is_file():
            raise InputError(f"{name}: unknown recipe. Use a YAML file or one of: {', '.join(recipe_names())}.")
        if path.resolve() in visited:
            raise InputError(f'recipe {name}: its "base" leads back to itself. Name another base.')
        visited.add(path.resolve())
        settings = earlier[name] if name in earlier else _read_yaml(path, name)
        chain.append((name, settings))
        name, folder = settings.get("base"), path.resolve().parent
    return chain


def _merge_chain(chain: list[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for _, settings in reversed(chain):
        merged = _merge(merged, settings)
    merged.pop("base", None)
    return merged


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for name, value in changes.items():
        if isinstance(value, dict) and isinstance(base.get(name), dict):
            value = _merge(base[name], value)
        merged[name] = value
    return merged
