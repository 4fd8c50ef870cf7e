"""Limits on input, set far above real use. Input past them is refused, and nothing below them is cut."""

from collections.abc import Sequence

from .errors import InputError
from .messages import Turn

MAX_TURNS = 20_000
MAX_TURN_CHARACTERS = 1_000_000
MAX_RECORD_CHARACTERS = 16 * 2**20
MAX_JSON_DEPTH = 200
MAX_DOCUMENT_BYTES = 256 * 2**20  # For the forms that are read whole.
MAX_ARCHIVE_DEPTH = 3


def check_turns(turns: Sequence[Turn]) -> None:
    """Raise an :class:`InputError` if a dialogue has too many turns, or too much text in one turn or in all."""
    if len(turns) > MAX_TURNS:
        raise InputError(f"the dialogue has more than {MAX_TURNS:,} utterances. Split it into several.")
    lengths = [len(turn.text) for turn in turns]
    if max(lengths, default=0) > MAX_TURN_CHARACTERS:
        raise InputError(f"an utterance has more than {MAX_TURN_CHARACTERS:,} characters. Split it into several.")
    if sum(lengths) > MAX_RECORD_CHARACTERS:
        raise make_size_error()


def make_size_error() -> InputError:
    """Return the error for a record that is too large."""
    return InputError(f"the record is larger than {MAX_RECORD_CHARACTERS >> 20} MB. Split it into several.")
