"""Generate the manual's tables from the committed results: python scripts/tables.py"""

from pathlib import Path

from modeling_dicoh.reproduction.coherence.tables import coherence_tables
from modeling_dicoh.reproduction.weighting.tables import weighting_tables

from checkpoint_tables import checkpoint_tables

ROOT = Path(__file__).parents[1]
START, END = "<!-- tables -->\n", "<!-- end -->"
PAGES = {
    "docs/checkpoints.md": (checkpoint_tables, "modeling_dicoh/checkpoints"),
    "docs/reproducing.md": (coherence_tables, "results/coherence"),
    "docs/weighting-evidence.md": (weighting_tables, "results/weighting"),
}

for name, (tables_of, folder) in PAGES.items():
    before, rest = (ROOT / name).read_text("utf-8").split(START)
    after = rest.split(END)[1]
    (ROOT / name).write_text(f"{before}{START}\n{tables_of(ROOT / folder)}\n{END}{after}", "utf-8")
