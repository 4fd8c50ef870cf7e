"""The pairwise accuracy metric, for ``evaluate.load(modeling_dicoh.PAIRWISE_ACCURACY_METRIC)``."""

import datasets
import evaluate

from modeling_dicoh.evaluation.accuracy import pair_credit

INPUTS = """
Args:
    predictions: For each pair, the scores of its dialogues `a` and `b`.
    references: For each pair, 0 when `a` is the more coherent and 1 when `b` is.
Returns:
    accuracy: The share of pairs ranked correctly, from 0 to 1. A tie counts as half right.
"""


class PairwiseAccuracy(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="How often the more coherent dialogue of a pair gets the higher score.",
            citation="",
            inputs_description=INPUTS,
            features=datasets.Features(
                {"predictions": datasets.Sequence(datasets.Value("float64")), "references": datasets.Value("int64")}
            ),
        )

    def _compute(self, predictions: list[list[float]], references: list[int]) -> dict[str, float]:
        if any(len(scores) != 2 or None in scores for scores in predictions) or set(references) - {0, 1}:
            raise ValueError("each prediction is the two scores of a pair, and each reference is 0 or 1.")
        pairs = list(zip(predictions, references, strict=True))
        credits = pair_credit(
            [scores[label] for scores, label in pairs], [scores[1 - label] for scores, label in pairs]
        )
        return {"accuracy": float(credits.mean())}
