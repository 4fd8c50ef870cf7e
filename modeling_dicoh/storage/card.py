"""Generates the model card from a run's record and from the model itself."""

from pathlib import Path
from typing import Any

import torch
import yaml
from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from transformers import PreTrainedTokenizerFast

from ..model import DiCohForCoherence
from ..model.licence import choose_licence, describe_terms, escape_cell
from ..model.plain_card import TAG
from ..model.saving import CompleteFolderModel
from .record import RunRecord

TEMPLATES = Path(__file__).with_name("templates")
# For each metric: how a card names it, its id on the Hub, and its decimal places.
METRICS = {
    "accuracy": ("Accuracy (%)", "accuracy", 1),
    "spearman": ("Spearman", "spearmanr", 2),
    "auc": ("AUC", "roc_auc", 2),
    "precision": ("Precision at the threshold (%)", "precision", 1),
    "breaks-caught": ("Recall at the threshold (%)", "recall", 1),
    "right-reason": ("Right reason (%)", "accuracy", 1),
}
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


def render_card(model: CompleteFolderModel, tokenizer: PreTrainedTokenizerFast, record: RunRecord | None) -> str:
    """Write a checkpoint's ``README.md``. Without a record, it has credits and a licence but no results."""
    credits = model.config.credits or []
    results, recipe = [], ""
    if record:
        results = [_describe_result(result) for result in _list_results(record)]
        recipe = yaml.safe_dump(record["settings"]["recipe"], sort_keys=False, default_flow_style=None)

    page: dict[str, Any]
    if isinstance(model, DiCohForCoherence):
        template, topic, task = "coherence.md.jinja", "coherence", "Dialogue coherence"
        page = {"pipeline_tag": "text-classification", "widget": _run_widget_examples(model, tokenizer)}
    else:
        template, topic, task = "replies.md.jinja", "instance-weighting", "Judging responses"
        page = {}
    metadata = ModelCardData(
        language="multilingual" if getattr(model.config, "multilingual", False) else "en",
        license=choose_licence(credits),
        library_name="transformers",
        tags=["dialogue", topic, TAG],
        model_name="DiCoh",
        eval_results=[_to_hub_result(result, task) for result in results] or None,
        **page,
    )

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["cell"] = escape_cell
    return environment.get_template(template).render(
        metadata=metadata.to_yaml(),
        terms=describe_terms(credits),
        config=model.config,
        encoder=model.encoder,
        reader=getattr(model, "reader", None),
        trained_parameters=model.num_parameters(exclude_embeddings=True),
        record=record,
        recipe=recipe,
        results=results,
    )


def _list_results(record: RunRecord) -> list[dict[str, Any]]:
    """Return what was measured on the finished model; failing that, the validation of the epoch that was kept."""
    if record["results"]:
        return [result for result in record["results"] if result.get("variant") != "other-threshold"]
    results = []
    for corpus, tasks in record["epochs"][record["best_epoch"] - 1]["validation"].items():
        for task, value in tasks.items():
            results.append(
                {"corpus": corpus, "split": "validation", "metric": "accuracy", "task": task, "value": value}
            )
    return results


def _describe_result(result: dict[str, Any]) -> dict[str, Any]:
    metric_name, _, digits = METRICS[result["metric"]]
    is_abbreviation = len(result["task"]) <= 3
    task = result["task"].upper() if is_abbreviation else result["task"].replace("-", " ")
    name = f"{metric_name}, {task}"
    if result.get("variant") == "no-overlap":
        name += ", no overlap with its training split"
    interval = ""
    if result.get("low") is not None:
        interval = f"{result['low']:.{digits}f} to {result['high']:.{digits}f}"
    return result | {
        "title": result.get("title", result["corpus"]),
        "name": name,
        "value": round(result["value"], digits),
        "shown": f"{result['value']:.{digits}f}",
        "interval": interval,
    }


def _to_hub_result(result: dict[str, Any], task: str) -> EvalResult:
    return EvalResult(
        task_type="text-classification",
        task_name=task,
        dataset_type=result["corpus"],
        dataset_name=result["title"],
        dataset_split=result["split"],
        metric_type=METRICS[result["metric"]][1],
        metric_name=result["name"],
        metric_value=result["value"],
    )


@torch.inference_mode()
def _run_widget_examples(model: DiCohForCoherence, tokenizer: PreTrainedTokenizerFast) -> list[dict[str, Any]]:
    examples = []
    for title, lines in WIDGET_EXAMPLES.items():
        text = "\n".join(lines)
        score = model.eval()(torch.tensor([tokenizer(text)["input_ids"]], device=model.device)).score.item()
        output = [{"label": "coherent", "score": round(score, 3)}]
        examples.append({"example_title": title, "text": text, "output": output})
    return examples
