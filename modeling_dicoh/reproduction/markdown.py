"""Tables as the manual shows them."""

from collections.abc import Iterable, Sequence


def markdown_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Empty where there are no rows."""
    lines = [f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"**{title}**", "", *lines, ""]) if len(lines) > 2 else ""
