"""The model. Its modules import only each other, because they are copied beside the weights."""

from typing import Any

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from .configuration_dicoh import DiCohConfig
from .modeling_coherence import DiCohForCoherence
from .modeling_pairs import DualEncoder, WeightingModel

MODEL_OF_TYPE: dict[str, Any] = {
    model.config_class.model_type: model for model in (DiCohForCoherence, WeightingModel, DualEncoder)
}

for model_type, model in MODEL_OF_TYPE.items():
    AutoConfig.register(model_type, model.config_class, exist_ok=True)
    AutoModel.register(model.config_class, model, exist_ok=True)
AutoModelForSequenceClassification.register(DiCohConfig, DiCohForCoherence, exist_ok=True)
