"""The model. Its modules import only each other, because they are copied beside the weights."""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from .configuration_dicoh import DiCohConfig
from .modeling_coherence import DiCohForCoherence

AutoConfig.register(DiCohConfig.model_type, DiCohConfig, exist_ok=True)
AutoModel.register(DiCohConfig, DiCohForCoherence, exist_ok=True)
AutoModelForSequenceClassification.register(DiCohConfig, DiCohForCoherence, exist_ok=True)
