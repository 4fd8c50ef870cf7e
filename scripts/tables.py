"""Generate the manual's tables from the committed results: python scripts/tables.py"""

from pathlib import Path

from modeling_dicoh.reproduction.coherence.tables import format_coherence_tables
from modeling_dicoh.reproduction.weighting.tables import format_weighting_tables

from checkpoint_tables import format_checkpoint_tables

ROOT = Path(__file__).parents[1]
START = "<!-- tables -->\n"
END = "<!-- end -->"
PAGES = {
    "docs/checkpoints.md": (format_checkpoint_tables, "modeling_dicoh/checkpoints"),
    "docs/reproducing.md": (format_coherence_tables, "results/coherence"),
    "docs/weighting-evidence.md": (format_weighting_tables, "results/weighting"),
}


def replace_tables(page: Path, tables: str) -> None:
    """Put the tables between the two markers of a page."""
    before, rest = page.read_text("utf-8").split(START)
    after = rest.split(END)[1]
    page.write_text(f"{before}{START}\n{tables}\n{END}{after}", "utf-8")


def main() -> None:
    for page, (format_tables, folder) in PAGES.items():
        replace_tables(ROOT / page, format_tables(ROOT / folder))


if __name__ == "__main__":
    main()
