"""Measuring a model in training on the validation pairs."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from accelerate import Accelerator
from accelerate.utils import gather_object

from ..evaluation.accuracy import group_credits
from ..scoring.scorer import Scorer
from .calibration import calibrate
from .corpus import Corpus


def validate(scorer: Scorer, corpora: Sequence[Corpus], accelerator: Accelerator) -> dict[str, Any]:
    """Calibrate the model, then return its accuracy (%) by corpus and perturbation, and the mean of those."""
    scorer.model.eval()
    if scorer.model.config.head == "turn":
        calibrate(scorer, [corpus.validation_originals for corpus in corpora])
    results: dict[str, dict[str, float]] = {}
    for corpus in corpora:
        for kind, groups in corpus.validation.items():
            own = groups[accelerator.process_index :: accelerator.num_processes]
            if accuracies := gather_object([float(credits.mean()) for credits in group_credits(scorer, own)]):
                results.setdefault(corpus.name, {})[kind] = 100 * fmean(accuracies)
    return {"accuracy": fmean(fmean(kinds.values()) for kinds in results.values()), "validation": results}
