"""Decides what the rows of a table are (utterances, exchanges or whole dialogues), and what each column means."""

import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..errors import InputError
from ..messages import is_conversational, read_name, role_of
from ..options import ReadOptions
from ..reading import list_names, quote
from .names import Record, find_name, get_path, is_missing, match_names, normalise
from .records import (
    CHOSEN_FIELDS,
    DIALOGUE_FIELDS,
    PROMPT_FIELDS,
    REJECTED_FIELDS,
    REPLY_NAME,
    TRAINING_PROMPT_FIELDS,
    find_exchange_fields,
    is_whole_dialogue,
)
from .row_order import find_order_columns
from .values import holds_dialogue

# Names are listed in order of preference.
TEXT_COLUMNS = ("utterance", "text", "content", "message", "message_text", "utterance_text", "line", "sentence", "body")
DIALOGUE_COLUMNS = (
    *("dialogue_id", "dialog_id", "conversation_id", "conv_id", "chat_id", "session_id", "thread_id"),
    *("conversation_no", "dialogue", "dialog", "conversation", "chat", "session", "thread", "id"),
)
SPEAKER_COLUMNS = (
    *("speaker", "role", "speaker_id", "speaker_name", "sender"),
    *("author", "from", "character", "caller", "name"),
)
# These name the speaker only if they change within a dialogue.
LIKELY_SPEAKER_COLUMNS = (
    *("sender_type", "author_type", "sender_name", "author_name", "speaker_idx"),
    *("user_name", "user", "participant", "direction"),
)
ACT_COLUMNS = ("act", "dialogue_act", "dialog_act", "act_tag")
WORD = re.compile(r"[^\W\d_]")


class Columns(NamedTuple):
    """The columns of a table in which several rows make a dialogue."""

    names: list[str]
    text: str | None  # None where each row is an exchange.
    speaker: str | None
    dialogue: str | None
    split: str | None
    act: str | None
    order: tuple[str, ...]

    def quote_names(self) -> str:
        return list_names(quote(self.names), 12)


def find_column(names: Iterable[str], given: str | None, usual: tuple[str, ...]) -> str | None:
    """Return the column that the user named or, if none was named, one with a usual name."""
    return find_name(names, (given,) if given else usual)


def find_columns(sample: Sequence[Record], label: str, options: ReadOptions, *, has_header: bool) -> Columns | None:
    """Return the columns by which rows are joined into dialogues, or ``None`` if each row is a dialogue.

    Args:
        sample: The table's first rows.
        label: Names the table in errors.
        options: The columns that the user named.
        has_header: Whether the table is CSV or a sheet, where a row is less often a dialogue than a record is.
    """
    names = list(dict.fromkeys(name for row in sample for name in row))
    text = _choose_text_column(sample, names, options.column)
    dialogue = find_column([name for name in names if name != text], options.dialogue_column, DIALOGUE_COLUMNS)
    ids = list(map(str, _list_cells(sample, dialogue)))
    ids_repeat = len(set(ids)) < len(ids)
    speaker = _choose_speaker_column(sample, names, dialogue if ids_repeat else None, options.speaker_column)
    takes_turns = _has_both_roles(sample, speaker) or (ids_repeat and _varies_within(sample, speaker, dialogue))

    if not options.column:  # A field such as "messages" holds a dialogue.
        has_usual_field = not has_header and find_name(names, DIALOGUE_FIELDS)
        if has_usual_field or any(map(is_whole_dialogue, sample)):
            return None
    if _has_exchanges(sample, names, text, options.column, takes_turns=takes_turns):
        stands_alone = find_name(names, (*TRAINING_PROMPT_FIELDS, *CHOSEN_FIELDS))
        is_grouped = dialogue and not stands_alone and (ids_repeat or normalise(dialogue) != "id")
        if not (is_grouped or options.dialogue_column):  # Each exchange is a dialogue.
            return None
        text = speaker = None
    elif text is None:
        if (ids_repeat or speaker) and (likely := _find_column_of_sentences(sample, names)):
            wanted = options.column or "text"
            found = list_names(quote(names), 12)
            raise InputError(f'{label}: no "{wanted}" column (found {found}). Use --column {shlex.quote(likely)}.')
        return None  # Each record will say what it lacks.
    elif _holds_dialogues(_list_cells(sample, text), is_bare=not (speaker or ids_repeat)):
        return None

    for flag, given in (("--dialogue-column", options.dialogue_column), ("--speaker-column", options.speaker_column)):
        if given and not find_name(names, (given,)):
            raise InputError(f'{label}: no "{given}" column (found {list_names(quote(names), 12)}). Correct {flag}.')
    order = find_order_columns(sample, [name for name in names if name not in (text, speaker, dialogue)])
    return Columns(names, text, speaker, dialogue, find_name(names, ("split",)), find_name(names, ACT_COLUMNS), order)


def find_shared_ids(sample: Sequence[Record]) -> str | None:
    """Return the column by which exchanges that stand alone could be joined, if they share its ids."""
    name = find_name(sample[0], DIALOGUE_COLUMNS)
    ids = list(map(str, _list_cells(sample, name)))
    can_join = find_exchange_fields(sample[0]) and not any(map(is_whole_dialogue, sample))
    return name if can_join and len(set(ids)) < len(ids) else None


def _list_cells(sample: Sequence[Record], name: str | None) -> list[Any]:
    """Return the cells of a column that hold something."""
    cells = [get_path(row, name) for row in sample] if name else []
    return [cell for cell in cells if not is_missing(cell)]


def _choose_text_column(sample: Sequence[Record], names: list[str], given: str | None) -> str | None:
    """Take the first column of a usual name that holds words, since "line" may as well hold numbers."""
    candidates = match_names(names, (given,) if given else TEXT_COLUMNS)
    for name in candidates:
        if any(WORD.search(str(cell)) for cell in _list_cells(sample, name)):
            return name
    return candidates[0] if candidates else None


def _find_column_of_sentences(sample: Sequence[Record], names: list[str]) -> str | None:
    lengths = {}
    for name in names:
        cells = _list_cells(sample, name)
        if any(map(holds_dialogue, cells)):  # The rows are dialogues, and each will say which field holds it.
            return None
        lengths[name] = sum(len(cell) for cell in cells if isinstance(cell, str) and is_conversational(cell))
    return max(filter(lengths.get, lengths), key=lengths.__getitem__, default=None)


def _has_both_roles(sample: Sequence[Record], name: str | None) -> bool:
    return {role_of(read_name(cell)) for cell in _list_cells(sample, name)} >= {"user", "assistant"}


def _varies_within(sample: Sequence[Record], name: str | None, dialogue: str | None) -> bool:
    """Tell whether a column holds names, and several of them in some dialogue."""
    cells = {(str(row.get(dialogue or "")), read_name(row.get(name or ""))) for row in sample}
    cells = {(key, cell) for key, cell in cells if cell and not is_conversational(cell)}
    return len(cells) > len({key for key, _ in cells})


def _choose_speaker_column(
    sample: Sequence[Record], names: list[str], dialogue: str | None, given: str | None
) -> str | None:
    usual = find_column(names, given, SPEAKER_COLUMNS)
    if given:
        return usual
    with_roles = [name for name in names if _has_both_roles(sample, name)]
    candidates = [*match_names(names, SPEAKER_COLUMNS), *with_roles, *match_names(names, LIKELY_SPEAKER_COLUMNS)]
    return next((name for name in candidates if _varies_within(sample, name, dialogue)), usual)


def _has_exchanges(
    sample: Sequence[Record], names: list[str], text: str | None, given: str | None, *, takes_turns: bool
) -> bool:
    """Tell whether each row holds a prompt and a reply."""
    if given:
        if find_name([given], (*CHOSEN_FIELDS, *REJECTED_FIELDS)):
            return True
        has_history = find_name(names, (*DIALOGUE_FIELDS, *PROMPT_FIELDS))
        return bool(REPLY_NAME.search(normalise(given)) and has_history and not takes_turns)
    exchange = find_exchange_fields(names)
    if exchange is None or text is None:
        return exchange is not None
    if takes_turns:
        return False
    return bool(find_name(exchange, TRAINING_PROMPT_FIELDS)) or is_conversational(_list_cells(sample, exchange[1]))


def _holds_dialogues(cells: list[Any], *, is_bare: bool) -> bool:
    """Tell whether most cells are whole dialogues. With no speaker and no shared id, any of several lines is one."""
    count = 0
    for cell in cells:
        count += holds_dialogue(cell) or (is_bare and isinstance(cell, str) and "\n" in cell.strip())
    return 2 * count > len(cells) or (is_bare and 2 * count == len(cells) > 0)
