"""The dataset card of a pairs folder. Its front matter is what ``load_dataset`` reads."""

import re
from typing import Any

import yaml

MARKUP = re.compile(r"[^\w .-]")  # Markdown might act on these characters in a corpus's name.
DESCRIPTIONS = {
    "uo": "all utterances in a random order",
    "ui": "one utterance moved",
    "ur": "one utterance replaced by one from another dialogue of the same corpus and split",
    "euo": "one speaker's utterances shuffled",
}


def render_pairs_card(manifest: dict[str, Any]) -> str:
    """Return the README of the pairs that a manifest describes."""
    configs, rows = [], []
    for kind, splits in manifest["configs"].items():
        files, counts = [], []
        for split, entry in splits.items():
            files.append({"split": split, "path": entry["file"]})
            counts.append(f"{split} {entry['pairs']:,}")
        configs.append({"config_name": kind, "data_files": files})
        rows.append(f"| `{kind}` | {DESCRIPTIONS[kind]} | {', '.join(counts)} |")
    metadata = {
        "pretty_name": "Dialogue coherence pairs",
        "task_categories": ["text-classification"],
        "tags": ["dialogue", "coherence", "dicoh"],
        "configs": configs,
    }
    first_kind = configs[0]["config_name"]
    first_split = configs[0]["data_files"][0]["split"]
    sizes = "\n".join(rows)
    sources = "\n".join(f"- {MARKUP.sub('_', name)}" for name in manifest["corpora"])
    return f"""---
{yaml.safe_dump(metadata, sort_keys=False)}---

# Dialogue coherence pairs

Each row holds a dialogue and a perturbation of it, made by `dicoh pairs` with seed {manifest["seed"]} after Mesgar,
Bücker and Gurevych, *Dialogue Coherence Assessment Without Explicit Dialogue Act Labels* (ACL 2020). A dialogue has
up to {manifest["per_dialogue"]} distinct perturbations of each kind, and each pair is followed by its mirror.

```python
datasets.load_dataset(FOLDER_OR_REPO_ID, "{first_kind}", split="{first_split}")
```

| Config | The perturbed dialogue | Pairs |
|---|---|---|
{sizes}

| Field | Meaning |
|---|---|
| `dialogue_id` | The id of the original |
| `dialogue_a`, `dialogue_b` | Lists of utterances |
| `acts_a`, `acts_b` | The dialogue act of each utterance, or null |
| `label` | 0 when `a` is the original, 1 when `b` is |

## Sources

The pairs contain the text of these corpora, whose terms apply to them. Their authors and licences are not recorded:
add them here before you share the pairs.

{sources}
"""
