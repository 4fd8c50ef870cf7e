"""Reads a conversation of ChatGPT's or Claude's export. Both keep every edit and retry, as branches of a tree."""

import re
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..messages import Turn, is_visible, read_message, read_messages, read_name
from ..source import Source
from .names import Record, get_path
from .values import Passage, decode

MAIN_FILE = "conversations.json"
OTHER_FILES = (
    *("user.json", "message_feedback.json", "model_comparisons.json", "shared_conversations.json", "chat.html"),
    *("users.json", "projects.json", "memories.json"),
)
SPOKEN_CONTENT = ("text", "multimodal_text", "code")
UNSPOKEN_CONTENT = re.compile(r"thoughts|reasoning.*|.*_context|tether.*|.*_output|system_error")
CITATION = re.compile(r" ?(\ue200(file)?cite[^\ue200\ue201]*\ue201|【\d[^【】]*†[^【】]*】)")


def is_account_file(source: Source) -> bool:
    """Tell whether a file is one of those beside an export's conversations that add no dialogue."""
    return source.name in OTHER_FILES and source.sibling(MAIN_FILE).entry.exists()


def is_export(record: Record) -> bool:
    """Tell whether a record is a conversation of either export."""
    return ("mapping" in record and "current_node" in record) or record.get("chat_messages") is not None


def read_export(record: Record) -> Passage:
    """Return the branch that the user last saw."""
    if record.get("chat_messages") is not None:
        return Passage(_read_claude(record), ("chat_messages",), ('"sender"',))
    nodes = decode(record["mapping"])
    if not isinstance(nodes, Mapping):
        raise InputError('"mapping" is not an object of messages by id. Export the conversations again.')
    branch = _follow_parents(nodes, record["current_node"], "parent")
    messages = [node["message"] for node in branch if isinstance(node.get("message"), Mapping)]
    turns = tuple(_read_chatgpt_message(message, f"turn {index}") for index, message in enumerate(messages))
    return Passage(turns, ("mapping",), ('"author"',))


def _follow_parents(nodes: Mapping[str, Any], last: Any, parent_field: str) -> list[Record]:
    """Return the nodes from the root down to ``last``."""
    if nodes and not isinstance(nodes.get(str(last)), Mapping):
        raise InputError(f"the conversation's last message, {last!r}, is not among its messages. Export it again.")
    branch: dict[str, Record] = {}
    while isinstance(node := nodes.get(str(last)), Mapping) and str(last) not in branch:
        branch[str(last)] = node
        last = node.get(parent_field)
    return list(reversed(branch.values()))


def _read_chatgpt_message(message: Record, what: str) -> Turn:
    role, kind = read_name(message.get("author")), str(get_path(message, "content.content_type"))
    parts = (
        get_path(message, "content.parts") or get_path(message, "content.text") or get_path(message, "content.result")
    )
    is_unspoken = (
        get_path(message, "metadata.is_visually_hidden_from_conversation")
        or message.get("recipient") not in (None, "all")
        or message.get("channel") == "analysis"
        or UNSPOKEN_CONTENT.fullmatch(kind)
    )
    if not (is_unspoken or kind in SPOKEN_CONTENT):
        parts = [message.get("content")]  # As a part of an unknown kind, it is named.
    elif isinstance(parts, list) and all(isinstance(part, str) for part in parts):
        parts = "\n".join(parts)
    turn = read_message({"role": role, "content": parts}, what)
    return turn._replace(
        text=CITATION.sub("", turn.text), spoken=turn.spoken and not is_unspoken and is_visible(turn.text)
    )


def _read_claude(record: Record) -> tuple[Turn, ...]:
    messages = decode(record["chat_messages"])
    if not isinstance(messages, list):
        raise InputError('"chat_messages" is not a list. Give a list of messages.')
    if messages and all(get_path(message, "parent_message_uuid") for message in messages):
        nodes = {str(message.get("uuid")): message for message in messages}
        last = record.get("current_leaf_message_uuid") or messages[-1].get("uuid")
        messages = _follow_parents(nodes, last, "parent_message_uuid")
    return read_messages(messages)
