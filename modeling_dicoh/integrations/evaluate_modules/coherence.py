"""The coherence measurement, for ``evaluate.load(modeling_dicoh.COHERENCE_MEASUREMENT)``."""

import json
from statistics import fmean
from typing import Any

import datasets
import evaluate

import modeling_dicoh

INPUTS = """
Args:
    data: Dialogues, each a list of utterances or of chat messages.
    model: A shipped checkpoint's name, a folder or a Hub id.
    role: Count only this side's replies.
Returns:
    mean_score: The mean over the dialogues that have a score.
    scores, turn_scores, weakest_turns, warnings: For each dialogue, what `Scorer.score` gives.
"""


class Coherence(evaluate.Measurement):
    def _info(self) -> evaluate.MeasurementInfo:
        return evaluate.MeasurementInfo(
            description="How well each conversation holds together, from 0 to 1, and where it breaks.",
            citation="Mesgar, Bücker and Gurevych. "
            "Dialogue Coherence Assessment Without Explicit Dialogue Act Labels. ACL 2020.",
            inputs_description=INPUTS,
            # Kept as JSON: messages come in more shapes than one Arrow schema holds.
            features=datasets.Features({"data": datasets.Value("string")}),
        )

    def add(self, *, data: Any) -> None:
        """Add one dialogue."""
        self.add_batch(data=[data])

    def add_batch(self, *, data: Any) -> None:
        """Add dialogues."""
        super().add_batch(data=[json.dumps(dialogue, default=list) for dialogue in data])

    def _compute(self, data: list[str], model: str | None = None, role: str | None = None) -> dict[str, Any]:
        results = modeling_dicoh.Scorer.from_pretrained(model).score(map(json.loads, data), role=role)
        scored = [result.score for result in results if result.score is not None]
        return {
            "mean_score": fmean(scored) if scored else None,
            "scores": [result.score for result in results],
            "turn_scores": [result.turn_scores for result in results],
            "weakest_turns": [result.weakest_turn for result in results],
            "warnings": [result.warnings for result in results],
        }
