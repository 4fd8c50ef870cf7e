"""The model card, generated from a run's record and from the model itself."""

from pathlib import Path
from typing import Any

import yaml
from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from transformers import PreTrainedTokenizerFast

from dataset_scripts.credits import NOT_STATED, Credit, credit_for

from ..model import DiCohForCoherence
from ..model.saving import CompleteFolderModel
from ..scoring.scorer import Scorer
from .record import RunRecord

TEMPLATES = Path(__file__).with_name("templates")
WIDGET_EXAMPLES = {
    "A conversation that holds together": (
        "Hi, I'd like a room for two nights.",
        "Of course. Would you like a single or a double?",
        "A double, please. Is breakfast included?",
        "Yes, breakfast is served from seven to ten.",
    ),
    "A reply from nowhere": (
        "Hi, I'd like a room for two nights.",
        "Of course. Would you like a single or a double?",
        "A double, please. Is breakfast included?",
        "My brother sold his motorbike last spring.",
    ),
    "The same turns, shuffled": (
        "Yes, breakfast is served from seven to ten.",
        "A double, please. Is breakfast included?",
        "Hi, I'd like a room for two nights.",
        "Of course. Would you like a single or a double?",
    ),
}


def licence_of(credits: list[Credit]) -> str | None:
    """The Hub's id of a licence that honours every corpus's terms, or ``None`` where some are not known."""
    if any("BY-NC-SA" in credit.licence for credit in credits):
        return "cc-by-nc-sa-4.0"
    if not credits or any(credit.licence == NOT_STATED for credit in credits):
        return None
    return "cc-by-sa-4.0" if any("BY-SA" in credit.licence for credit in credits) else "apache-2.0"


def results_of(record: RunRecord) -> list[dict[str, Any]]:
    """What was measured on the finished model; failing that, the validation of the epoch that was kept."""
    best = record["epochs"][record["best_epoch"] - 1]["validation"]
    results = record["results"] or [
        {"corpus": corpus, "split": "validation", "metric": "accuracy", "task": kind, "value": value}
        for corpus, kinds in best.items()
        for kind, value in kinds.items()
    ]
    rows = []
    for result in results:
        digits = 1 if result["metric"] == "accuracy" else 2
        variant = ", no overlap with training" if result.get("variant") == "no-overlap" else ""
        task = result["task"].upper() if len(result["task"]) <= 3 else result["task"].replace("-", " ")
        interval = "" if result.get("low") is None else f"{result['low']:.{digits}f} to {result['high']:.{digits}f}"
        rows.append(
            result
            | {
                "title": credit_for(result["corpus"]).title,
                "name": f"{'Accuracy (%)' if result['metric'] == 'accuracy' else 'Spearman'}, {task}{variant}",
                "value": round(result["value"], digits),
                "shown": f"{result['value']:.{digits}f}",
                "interval": interval,
            }
        )
    return rows


def _widget(scorer: Scorer) -> dict[str, Any]:
    results = scorer.score(list(WIDGET_EXAMPLES.values()))
    examples = [
        {
            "example_title": title,
            "text": "\n".join(lines),
            "output": [{"label": "coherent", "score": round(result.score or 0.0, 3)}],
        }
        for (title, lines), result in zip(WIDGET_EXAMPLES.items(), results, strict=True)
    ]
    return {"pipeline_tag": "text-classification", "widget": examples}


def render_card(model: CompleteFolderModel, tokenizer: PreTrainedTokenizerFast, record: RunRecord | None) -> str:
    corpora = dict.fromkeys(record["earlier_corpora"]) | record["corpora"] if record else {}
    credits = [credit_for(name) for name in corpora]
    results = results_of(record) if record else []
    widget = _widget(Scorer(model, tokenizer)) if isinstance(model, DiCohForCoherence) else {}
    metadata = ModelCardData(
        language="multilingual" if getattr(model.config, "multilingual", False) else "en",
        license=licence_of(credits),
        library_name="transformers",
        tags=["dialogue", "coherence" if widget else "instance-weighting", "dicoh"],
        model_name="DiCoh",
        eval_results=[
            EvalResult(
                task_type="text-classification",
                task_name="Dialogue coherence" if widget else "Judging responses",
                dataset_type=result["corpus"],
                dataset_name=result["title"],
                dataset_split=result["split"],
                metric_type="accuracy" if result["metric"] == "accuracy" else "spearmanr",
                metric_name=result["name"],
                metric_value=result["value"],
            )
            for result in results
        ]
        or None,
        **widget,
    )
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    return environment.get_template("coherence.md.jinja" if widget else "pairs.md.jinja").render(
        metadata=metadata.to_yaml(),
        licence=metadata.license,
        config=model.config,
        trained_parameters=model.num_parameters(exclude_embeddings=True),
        record=record,
        recipe=yaml.safe_dump(record["settings"]["recipe"], sort_keys=False, default_flow_style=None) if record else "",
        corpora=list(zip(credits, corpora.values(), strict=True)),
        results=results,
    )
