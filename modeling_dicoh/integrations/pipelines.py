"""Registers the ``dialogue-coherence`` task, so that it needs no remote code where this package is installed."""

from transformers import AutoModelForSequenceClassification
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
