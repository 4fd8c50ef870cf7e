"""Describes what the project offers to programs: its names, their parameters, the flags and the recipes.

At a release, `python tests/support/interface.py > tests/interface/released.json` adds what is new to the promise.
"""

import argparse
import inspect
import json
import re
from pathlib import Path

import pydantic

import dataset_scripts
import modeling_dicoh
from modeling_dicoh.cli import build_parser
from modeling_dicoh.model.configuration_pairs import PairConfig
from modeling_dicoh.model.modeling_coherence import DiCohOutput
from modeling_dicoh.model.modeling_pairs import PairOutput
from modeling_dicoh.scoring.live import LiveChat, LiveTurn
from modeling_dicoh.storage.locating import locate
from modeling_dicoh.storage.shipped import NAMES
from modeling_dicoh.training.recipe_files import load_recipe, recipe_names

ROOT = Path(__file__).parents[2]
PACKAGES = (modeling_dicoh, dataset_scripts)
SPECIAL_METHODS = ("__init__", "__call__")
RECORD_CLASSES = ("Dialogue", "DialogueScore", "DiCohOutput", "PairOutput", "ReadOptions")
UNPINNED_DEFAULTS = ("format_version",)  # It rises with each new format.


def describe_parameters(function):
    """For each parameter, how it can be passed and what it is when left out."""
    parameters = {}
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.kind is parameter.VAR_POSITIONAL:
            parameters["*"] = {}
        elif parameter.kind is parameter.VAR_KEYWORD:
            parameters["**"] = {}
        else:
            parameters[parameter.name] = describe_parameter(parameter, position)
    return parameters


def describe_parameter(parameter, position):
    facts = {}
    if parameter.kind is not parameter.KEYWORD_ONLY:
        facts["position"] = position
    if parameter.default is parameter.empty:
        facts["required"] = True
    elif isinstance(parameter.default, str | int | float | tuple | None) and parameter.name not in UNPINNED_DEFAULTS:
        facts["default"] = repr(parameter.default)
    return facts


def is_ours(kind):
    return kind.__module__.startswith(tuple(package.__name__ for package in PACKAGES))


def describe_class(kind):
    """The members that this project gives a class. What it inherits from a library is that library's promise."""
    names = set()
    for base in filter(is_ours, kind.__mro__):
        names.update(name for name in vars(base) if not name.startswith("_") or name in SPECIAL_METHODS)
        if kind.__name__ in RECORD_CLASSES:
            names.update(inspect.get_annotations(base))
    members = {}
    for name in sorted(names):
        member = getattr(kind, name, None)
        is_method = inspect.isfunction(member) or inspect.ismethod(member)
        members[name] = describe_parameters(member) if is_method else {}
    return members


def describe_names():
    offered = {}
    for package in PACKAGES:
        for name in package.__all__:
            offered[f"{package.__name__}.{name}"] = getattr(package, name)
    # These have no exported name, but programs are handed them.
    dialogue = next(dataset_scripts.read_dialogues(ROOT / "examples/conversations.jsonl"))
    offered["a dialogue"] = type(dialogue)
    offered["a turn"] = type(dialogue.turns[0])
    offered["a live chat's add"] = LiveChat.add
    offered["a live turn"] = LiveTurn
    offered["a coherence model's output"] = DiCohOutput
    offered["a reply model's output"] = PairOutput
    offered["a reply model's settings"] = PairConfig

    names = {}
    for name, value in offered.items():
        if inspect.isclass(value):
            names[name] = describe_class(value)
        elif inspect.isfunction(value):
            names[name] = describe_parameters(value)
        else:
            names[name] = {}
    return names


def describe_flags(parser):
    flags = {}
    for action in parser._actions:
        if isinstance(action, argparse._HelpAction | argparse._SubParsersAction):
            continue
        facts = {"takes": repr(action.nargs), "repeats": isinstance(action, argparse._AppendAction)}
        if action.required:
            facts["required"] = True
        if action.default is not argparse.SUPPRESS:
            facts["default"] = repr(action.default)
        if action.choices:
            facts["choices"] = {choice: {} for choice in action.choices}
        for name in action.option_strings or [action.metavar or action.dest]:
            flags[name] = facts
    return flags


def describe_commands():
    parser = build_parser()
    (commands,) = (action for action in parser._actions if isinstance(action, argparse._SubParsersAction))
    described = {"dicoh": describe_flags(parser)}
    for name, command in commands.choices.items():
        described[name] = describe_flags(command)
    return described


def describe_settings(settings):
    """The names of a recipe's settings, at every depth."""
    if not isinstance(settings, pydantic.BaseModel):
        return {}
    return {name: describe_settings(value) for name, value in settings}


def describe_interface():
    return {
        "names": describe_names(),
        "commands": describe_commands(),
        "checkpoints": {name: {} for name in NAMES if (locate(name) / "config.json").is_file()},
        "recipes": {name: {} for name in recipe_names()},
        "settings": {name: describe_settings(load_recipe(name)) for name in ("turn", "weighting")},
    }


def find_breaks(released, current, place=()):
    """Each way in which a program written for `released` could fail on `current`."""
    for name, promised in released.items():
        where = " > ".join((*place, name))
        if name not in current:
            if name != "required":
                yield f"{where} is gone"
        elif isinstance(promised, dict):
            yield from find_breaks(promised, current[name], (*place, name))
        elif current[name] != promised:
            yield f"{where} was {promised}, and is {current[name]}"

    if current.get("required") and not released.get("required"):
        yield f"{' > '.join(place)} is now required"
    for name in current.keys() - released.keys():
        if isinstance(current[name], dict) and current[name].get("required") is True:
            yield f"{' > '.join((*place, name))} is new and required"


if __name__ == "__main__":
    text = json.dumps(describe_interface(), indent=1)
    print(re.sub(r"\{[^{}]*\}", lambda innermost: " ".join(innermost[0].split()), text))
