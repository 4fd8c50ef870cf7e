"""Escapes a user's text, so that it cannot act on the terminal, page or spreadsheet that shows it."""

import re

# Control characters, the marks that reorder text, and lone surrogates. Tabs and newlines are harmless.
ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_controls(text: object) -> str:
    """Return the text with each control character spelled out, as in ``\\x1b``."""
    return ACTIVE.sub(lambda match: ascii(match.group())[1:-1], str(text).replace("\r\n", "\n"))


def to_one_line(text: object) -> str:
    """Return the text escaped, and with no line breaks or tabs."""
    return escape_controls(text).replace("\n", "\\n").replace("\t", " ")


def to_spreadsheet_cell(text: object) -> str:
    """Return the text as a cell that a spreadsheet will not run as a formula."""
    cell = escape_controls(text)
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
