"""DiCoh: which conversations are coherent, and where the others break."""

import logging
from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from .storage.shipped import COHERENCE_MEASUREMENT, DEFAULT_CHECKPOINT, PAIRWISE_ACCURACY_METRIC

if TYPE_CHECKING:
    from .integrations.batch_scorer import BatchScorer
    from .integrations.weighted_examples import weighted_examples
    from .integrations.weighted_trainer import WeightedTrainer
    from .model import DiCohConfig, DiCohForCoherence
    from .model.configuration_pairs import DualEncoderConfig, WeightingConfig
    from .model.modeling_pairs import DualEncoder, WeightingModel
    from .reply_models.scorer import PairScorer
    from .scoring.result import DialogueScore
    from .scoring.scorer import Scorer
    from .training.run import train

__version__ = "0.1.0"
__all__ = [
    "COHERENCE_MEASUREMENT",
    "DEFAULT_CHECKPOINT",
    "PAIRWISE_ACCURACY_METRIC",
    "BatchScorer",
    "DiCohConfig",
    "DiCohForCoherence",
    "DialogueScore",
    "DualEncoder",
    "DualEncoderConfig",
    "PairScorer",
    "Scorer",
    "WeightedTrainer",
    "WeightingConfig",
    "WeightingModel",
    "train",
    "weighted_examples",
]

_MODULES = {
    "BatchScorer": ".integrations.batch_scorer",
    "DiCohConfig": ".model",
    "DiCohForCoherence": ".model",
    "DialogueScore": ".scoring.result",
    "DualEncoder": ".model.modeling_pairs",
    "DualEncoderConfig": ".model.configuration_pairs",
    "PairScorer": ".reply_models.scorer",
    "Scorer": ".scoring.scorer",
    "WeightedTrainer": ".integrations.weighted_trainer",
    "WeightingConfig": ".model.configuration_pairs",
    "WeightingModel": ".model.modeling_pairs",
    "train": ".training.run",
    "weighted_examples": ".integrations.weighted_examples",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def _import_after(trigger: str, module: str) -> None:
    """Import one of this package's modules as soon as ``trigger`` is imported, or now if it has been."""

    def hook(_: object) -> None:
        try:
            import_module(module, __name__)
        except Exception as error:
            # This runs inside another program's import, which must succeed even where DiCoh cannot work.
            logging.getLogger(__name__).warning("DiCoh could not register itself with Transformers: %r", error)

    register_post_import_hook(hook, trigger)


# `import modeling_dicoh` must teach the Auto classes this model, yet `dicoh --help` must not wait for torch.
# So the model registers itself as soon as transformers is imported, before or after this package.
_import_after("transformers", ".model")
# The task takes two steps, because the pipeline's module may be the one that is importing `transformers.pipelines`.
_import_after(f"{__name__}.model.pipeline_coherence", ".integrations.pipelines")
_import_after("transformers.pipelines", ".model.pipeline_coherence")
