"""Turns a dialogue of any form into a line of JSON."""

import json
from typing import Any

from ..dialogue import Dialogue
from ..messages import Turn

# Each attribute of a turn, with the field of a record that lists it for all turns.
TURN_FIELDS = {"speaker": "speakers", "act": "acts", "start": "starts", "end": "ends", "dash": "dashes"}


def to_json_line(dialogue: Dialogue) -> str:
    """Return a dialogue as one line of JSON, keeping as much of its record as its form allows."""
    if dialogue.origin and hasattr(dialogue.origin.content, "to_json_line"):
        return dialogue.origin.content.to_json_line(dialogue)
    return format_json_line(make_record(dialogue) | dict(dialogue.fields))


def make_record(dialogue: Dialogue) -> dict[str, Any]:
    """Return a record of a dialogue's id, utterances and split, and of whatever is known about its turns."""
    record: dict[str, Any] = {"id": dialogue.id, "utterances": list(map(_to_utterance, dialogue.turns))}
    for attribute, field in TURN_FIELDS.items():
        values = [getattr(turn, attribute) for turn in dialogue.turns]
        if any(values):
            record[field] = values
    if dialogue.split:
        record["split"] = dialogue.split
    return record


def _to_utterance(turn: Turn) -> Any:
    if turn.has_other_content and not turn.full_text:  # As an empty string, it would be read back as an empty reply.
        return {"content": [{"type": "other"}]}
    return turn.full_text


def format_json_line(record: Any) -> str:
    """Return a record as one line of JSON. Values that JSON lacks, such as dates, become strings."""
    return json.dumps(record, ensure_ascii=False, default=str) + "\n"
