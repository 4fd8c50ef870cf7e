"""Formats tables as the manual shows them."""

from collections.abc import Iterable, Sequence


def format_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Return a Markdown table under a bold title, or an empty string if there are no rows."""
    body = [_format_row(row) for row in rows]
    if not body:
        return ""
    rule = ["---"] * len(header)
    return "\n".join([f"**{title}**", "", _format_row(header), _format_row(rule), *body, ""])


def format_seeds(values: Sequence[float], spec: str) -> str:
    """Return the number of seeds and, if there are several, the range of their values in the format ``spec``."""
    if len(values) < 2:
        return str(len(values))
    return f"{len(values)}: {min(values):{spec}} to {max(values):{spec}}"


def join_tables(tables: Iterable[str]) -> str:
    """Join the tables that are not empty, with a blank line between them."""
    return "\n".join(table for table in tables if table)


def _format_row(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"
