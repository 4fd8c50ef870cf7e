"""Registers the ``dialogue-coherence`` task, so that it needs no remote code where this package is installed."""

from typing import Any

from transformers import AutoModelForSequenceClassification, PreTrainedModel
from transformers.pipelines import PIPELINE_REGISTRY

from ..model.pipeline_coherence import DialogueCoherencePipeline
from ..storage.shipped import DEFAULT_CHECKPOINT

TASK = "dialogue-coherence"

PIPELINE_REGISTRY.register_pipeline(
    TASK,
    pipeline_class=DialogueCoherencePipeline,
    pt_model=AutoModelForSequenceClassification,
    default={"model": (DEFAULT_CHECKPOINT, "main")},
    type="text",
)


def make_pipeline(model: PreTrainedModel, tokenizer: Any) -> DialogueCoherencePipeline:
    return DialogueCoherencePipeline(model, tokenizer, device=model.device)
