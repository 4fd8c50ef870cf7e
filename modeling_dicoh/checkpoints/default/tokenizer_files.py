"""The tokenizer's files in a checkpoint, written so that Transformers 4 and 5 both load them."""

import json
import tempfile
from hashlib import sha256
from pathlib import Path
from typing import Any

from .messages import (
    CALL,
    KIND_OF_TAG,
    KIND_WORDS,
    NAME_FIELDS,
    PART_TEXT_FIELDS,
    REASONING,
    RESULT,
    ROLE_ALIASES,
    ROLE_FIELDS,
    ROLE_TYPES,
    TEXT_FIELDS,
    UNSPOKEN_ROLES,
)

VOCABULARY_FILE = "tokenizer.json"
SETTINGS_FILE = "tokenizer_config.json"
TEMPLATE_FILE = "chat_template.jinja"
TOKENIZER_FILES = (VOCABULARY_FILE, SETTINGS_FILE, TEMPLATE_FILE)
# The templates that earlier releases wrote, which knew fewer kinds of message. One that a user wrote is left alone.
OUTDATED_TEMPLATES = (
    "e2edc82d9a7c9d9790d46f0d5d290b59775cead43d6a63468f53d7e9451b0cd1",
    "91c8b6da46808ee0bee1d4e894e7ac8916c74041e3365fd4e12ac8ad8a4962ff",
)

_NAMES = {
    "text_fields": TEXT_FIELDS,
    "part_fields": PART_TEXT_FIELDS,
    "role_fields": ROLE_FIELDS,
    "name_fields": NAME_FIELDS,
    "aliases": ROLE_ALIASES,
    "role_types": ROLE_TYPES,
    "unspoken_roles": sorted(UNSPOKEN_ROLES),
    "unspoken_words": [word for kind in (REASONING, RESULT, CALL) for word in KIND_WORDS[kind]],
    "tags": KIND_OF_TAG,
}
# This is `read_messages` in Jinja, for messages without a wrapper. Jinja has no regular expressions, so it also
# removes the tags that an assistant only talks about. A newline separates utterances, so others become spaces.
_TEMPLATE_BODY = """\
{%- macro role_of(speaker) -%}
  {%- set name = (speaker | string).strip().rstrip(".:").casefold() -%}
  {{- aliases.get(name, name) -}}
{%- endmacro -%}
{%- macro is_unspoken(item) -%}
  {%- set kind = (item.get("type") or "").lower().replace("_", "") -%}
  {%- if item.get("thought") or unspoken_words | select("in", kind) | list -%}yes{%- endif -%}
{%- endmacro -%}
{%- macro text_of(item, fields) -%}
  {%- set found = namespace(value=none) -%}
  {%- for field in fields if found.value in (none, []) -%}{%- set found.value = item.get(field) -%}{%- endfor -%}
  {%- if found.value is mapping -%}
    {{- text_of(found.value, part_fields + ["parts"]) -}}
  {%- elif found.value is iterable and found.value is not string -%}
    {%- for part in found.value if part is string or not is_unspoken(part) -%}
      {{- (part if part is string else text_of(part, part_fields)) + " " -}}
    {%- endfor -%}
  {%- elif found.value is not none and found.value == found.value -%}
    {{- found.value -}}
  {%- endif -%}
{%- endmacro -%}
{%- set chat = namespace(turns=[], lines=[]) -%}
{%- for message in messages -%}
  {%- set found = namespace(role=none, name=none, text=text_of(message, text_fields)) -%}
  {%- for field in role_fields if found.role is none -%}{%- set found.role = message.get(field) -%}{%- endfor -%}
  {%- for field in name_fields if found.name is none -%}{%- set found.name = message.get(field) -%}{%- endfor -%}
  {%- if not found.role and message.get("type") in role_types -%}{%- set found.role = message.type -%}{%- endif -%}
  {%- if not found.text.strip() -%}
    {%- set found.text = message.get("refusal") or (message.get("audio") or {}).get("transcript") or "" -%}
  {%- endif -%}
  {%- if role_of(found.role) in unspoken_roles or is_unspoken(message) -%}{%- set found.text = "" -%}{%- endif -%}
  {%- set role = role_of(found.role or found.name) -%}
  {%- for tag, kind in tags.items() if role != "user" or kind == "result" -%}
    {%- set pieces = found.text.split("<" + tag + ">") -%}
    {%- set found.text = pieces[0].split("</" + tag + ">", 1)[-1] -%}
    {%- for piece in pieces[1:] -%}
      {%- set found.text = found.text + " " + piece.partition("</" + tag + ">")[2] -%}
    {%- endfor -%}
  {%- endfor -%}
  {%- set chat.turns = chat.turns + [{"role": role, "text": found.text}] -%}
{%- endfor -%}
{%- set has_assistant = "assistant" in chat.turns | map(attribute="role") -%}
{%- for turn in chat.turns if not (has_assistant and turn.role in unspoken_roles) -%}
  {%- set chat.lines = chat.lines + [turn.text.split() | join(" ")] -%}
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
