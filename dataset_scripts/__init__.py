"""Dialogues, their readers, their perturbations and datasets of pairs. Imports no torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .options import ReadOptions

if TYPE_CHECKING:
    from .inputs import read_dialogues
    from .perturbed.builders import DailyDialogPairs, DialoguePairs, SwitchboardPairs

__all__ = ["DailyDialogPairs", "DialoguePairs", "InputError", "ReadOptions", "SwitchboardPairs", "read_dialogues"]


def __getattr__(name: str) -> Any:
    """Import a name on first use: ``datasets`` takes seconds to load."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".inputs" if name == "read_dialogues" else ".perturbed.builders"
    return getattr(import_module(module, __name__), name)
