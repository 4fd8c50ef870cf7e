"""The dataset card of a pairs folder. Its front matter is what ``load_dataset`` reads."""

from typing import Any

import yaml

from ..credits import credit_for

DESCRIPTIONS = {
    "uo": "all utterances in a random order",
    "ui": "one utterance moved",
    "ur": "one utterance replaced by one from another dialogue of the same corpus and split",
    "euo": "one speaker's utterances shuffled",
}


def render_pairs_card(manifest: dict[str, Any]) -> str:
    configs = manifest["configs"]
    metadata = {
        "pretty_name": "Dialogue coherence pairs",
        "task_categories": ["text-classification"],
        "tags": ["dialogue", "coherence", "dicoh"],
        "configs": [
            {
                "config_name": kind,
                "data_files": [{"split": split, "path": own["file"]} for split, own in splits.items()],
            }
            for kind, splits in configs.items()
        ],
    }
    sizes = "\n".join(
        f"| `{kind}` | {DESCRIPTIONS[kind]} | "
        + ", ".join(f"{split} {own['pairs']:,}" for split, own in splits.items())
        + " |"
        for kind, splits in configs.items()
    )
    sources = "\n".join(
        f"- {credit.title} ({credit.authors}): {credit.licence}" for credit in map(credit_for, manifest["corpora"])
    )
    return f"""---
{yaml.safe_dump(metadata, sort_keys=False)}---

# Dialogue coherence pairs

Each row holds a dialogue and a perturbation of it, made by `dicoh pairs` with seed {manifest["seed"]} after Mesgar,
Bücker and Gurevych, *Dialogue Coherence Assessment Without Explicit Dialogue Act Labels* (ACL 2020). A dialogue has
up to {manifest["per_dialogue"]} distinct perturbations of each kind, and each pair is followed by its mirror.

```python
datasets.load_dataset(FOLDER_OR_REPO_ID, "{next(iter(configs))}", split="{next(iter(next(iter(configs.values()))))}")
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

The pairs contain the text of these corpora, whose terms apply to them.

{sources}
"""
