"""The coherence measurement, for ``evaluate.load(modeling_dicoh.COHERENCE_MEASUREMENT)``."""

import dataclasses
import json
import pathlib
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
    scores, turn_scores, weakest_turns, warnings, breaks: For each dialogue, what `Scorer.score` gives.
"""


class Coherence(evaluate.Measurement):
    _loaded_version: object = None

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
        results = self._get_scorer(model).score(map(json.loads, data), role=role)
        scored = [result.score for result in results if result.score is not None]
        figures: dict[str, Any] = {"mean_score": fmean(scored) if scored else None}
        for field in dataclasses.fields(modeling_dicoh.DialogueScore):
            if field.name != "id":
                plural = field.name.removesuffix("s") + "s"
                figures[plural] = [getattr(result, field.name) for result in results]
        return figures

    def _get_scorer(self, model: str | None) -> modeling_dicoh.Scorer:
        """Load the model on the first call, and again only if another is named or its folder has been saved anew."""
        weights = pathlib.Path(model).expanduser().glob("*.safetensors") if model else ()
        version = (model, sorted((path.stat().st_ino, path.stat().st_mtime_ns) for path in weights))
        if version != self._loaded_version:
            self._scorer = modeling_dicoh.Scorer.from_pretrained(model)
            self._loaded_version = version
        return self._scorer
