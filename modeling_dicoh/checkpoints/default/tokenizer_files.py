"""The tokenizer's files in a checkpoint, written so that Transformers 4 and 5 both load them."""

import json
import tempfile
from hashlib import sha256
from pathlib import Path
from typing import Any

from .messages import ROLE_ALIASES, ROLE_FIELDS, TEXT_FIELDS, UNSPOKEN_ROLES, UNSPOKEN_TYPES

VOCABULARY_FILE = "tokenizer.json"
SETTINGS_FILE = "tokenizer_config.json"
TEMPLATE_FILE = "chat_template.jinja"
TOKENIZER_FILES = (VOCABULARY_FILE, SETTINGS_FILE, TEMPLATE_FILE)
# The templates that earlier releases wrote, which knew fewer roles. One that a user wrote is left alone.
OUTDATED_TEMPLATES = ("e2edc82d9a7c9d9790d46f0d5d290b59775cead43d6a63468f53d7e9451b0cd1",)

_NAMES = {
    "text_fields": TEXT_FIELDS,
    "role_fields": ROLE_FIELDS,
    "aliases": ROLE_ALIASES,
    "unspoken_roles": sorted(UNSPOKEN_ROLES),
    "unspoken_types": UNSPOKEN_TYPES,
}
# This is `read_messages` in Jinja. A newline separates utterances, so those inside a message become spaces.
_TEMPLATE_BODY = """\
{%- macro role_of(speaker) -%}
  {%- set name = (speaker | string).strip().rstrip(".:").casefold() -%}
  {{- aliases.get(name, name) -}}
{%- endmacro -%}
{%- set chat = namespace(turns=[], lines=[]) -%}
{%- for message in messages -%}
  {%- set found = namespace(role=none, text=none) -%}
  {%- for field in role_fields if found.role is none -%}{%- set found.role = message.get(field) -%}{%- endfor -%}
  {%- for field in text_fields if found.text is none -%}{%- set found.text = message.get(field) -%}{%- endfor -%}
  {%- if found.text is iterable and found.text is not string -%}
    {%- set found.text = found.text | selectattr("text", "string") | map(attribute="text") | join(" ") -%}
  {%- endif -%}
  {%- if role_of(found.role) in unspoken_roles or message.get("type") in unspoken_types or found.text != found.text -%}
    {%- set found.text = none -%}
  {%- endif -%}
  {%- set chat.turns = chat.turns + [{"role": role_of(found.role or message.get("speaker")), "text": found.text}] -%}
{%- endfor -%}
{%- set has_assistant = "assistant" in chat.turns | map(attribute="role") -%}
{%- for turn in chat.turns if turn.text is not none and not (has_assistant and turn.role in unspoken_roles) -%}
  {%- set chat.lines = chat.lines + [(turn.text | string).split() | join(" ")] -%}
{%- endfor -%}
{{- chat.lines | select | join("\\n") -}}"""
CHAT_TEMPLATE = "".join(f"{{%- set {name} = {json.dumps(names)} -%}}\n" for name, names in _NAMES.items())
CHAT_TEMPLATE += _TEMPLATE_BODY


def update_template(template: Any) -> Any:
    """Return today's chat template in place of an outdated one, and any other as it is."""
    if isinstance(template, str) and sha256(template.encode()).hexdigest() in OUTDATED_TEMPLATES:
        return CHAT_TEMPLATE
    return template


def read_tokenizer_files(folder: Path) -> dict[str, bytes]:
    """Return the content of the tokenizer's files in a folder, brought to today's format."""
    files = {name: (folder / name).read_bytes() for name in TOKENIZER_FILES if (folder / name).is_file()}
    if TEMPLATE_FILE in files:
        files[TEMPLATE_FILE] = update_template(files[TEMPLATE_FILE].decode()).encode()
    if SETTINGS_FILE in files:
        settings = json.loads(files[SETTINGS_FILE])
        settings["tokenizer_class"] = "PreTrainedTokenizerFast"  # Transformers 4 has only this spelling.
        for name in ("is_local", "local_files_only"):  # These say how it was last loaded.
            settings.pop(name, None)
        files[SETTINGS_FILE] = (json.dumps(settings, indent=2, sort_keys=True, ensure_ascii=False) + "\n").encode()
    return files


def serialize_tokenizer(tokenizer: Any) -> dict[str, bytes]:
    """Return the content of a tokenizer's files."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            tokenizer.save_pretrained(folder)
        except Exception as error:
            # The `tokenizers` library reports a full disk as a bare Exception, with the number in its text.
            _, mark, number = str(error).rstrip(")").rpartition("(os error ")
            if not mark:
                raise
            raise OSError(int(number), str(error), folder) from error
        return read_tokenizer_files(Path(folder))
