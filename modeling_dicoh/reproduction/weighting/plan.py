"""The cells of the weighting experiments, their settings, and the published figures. Imports no torch."""

from typing import Any, Literal

from pydantic import PositiveFloat, PositiveInt

from ...training.recipe import Settings

BASELINE = "equal"
CONTROLLED = (BASELINE, "weighting-model", "default-checkpoint", "true-labels")
# The rows of each experiment, which is named for what it trains on.
MODELS = {
    "subtitles": ("tf-idf", *CONTROLLED[:3], "high-quality", "best-half", "best-half-default"),
    "swapped": (*CONTROLLED, "no-noise"),
    "swapped-generative": CONTROLLED,
}
TITLES = {
    "tf-idf": "TF-IDF",
    "equal": "Equal weights",
    "weighting-model": "Weighting model",
    "default-checkpoint": "Default checkpoint",
    "high-quality": "High-quality pairs only",
    "best-half": "Best half, by the weighting model",
    "best-half-default": "Best half, by the default checkpoint",
    "true-labels": "True labels",
    "no-noise": "No swaps",
}
# Lison and Bibauw (2017): Recall_10@1, @2 and @5, after training on 95.5 million lines of subtitles.
PUBLISHED = {
    "cornell": {"tf-idf": (0.33, 0.44, 0.67), "equal": (0.44, 0.62, 0.83), "weighting-model": (0.47, 0.63, 0.85)},
    "plays": {"tf-idf": (0.33, 0.44, 0.53), "equal": (0.52, 0.67, 0.75), "weighting-model": (0.56, 0.70, 0.80)},
}


class WeightingSettings(Settings):
    """
    Attributes:
        precision: Of the training of the Dual Encoders and weighting models.
        recipe, changes: The Dual Encoder's recipe. The weighting model has the same, but for its epochs and batch.
        test_pairs: The most that a test set holds. Validation sets hold half as many.
        language_model, generative_*: What the generative test tunes, on how many pairs, and at which rate.
    """

    precision: Literal["fp32", "fp16", "bf16"] = "fp32"
    recipe: str = "dual-encoder"
    changes: dict[str, Any] = {"model": {"entity_tags": True}, "epochs": 2}  # noqa: RUF012
    weigher_epochs: PositiveInt = 3
    weigher_pairs_per_batch: PositiveInt = 128
    test_pairs: PositiveInt = 10_000
    language_model: str = "distilbert/distilgpt2"
    generative_pairs: PositiveInt = 800
    generative_test_pairs: PositiveInt = 400
    generative_learning_rate: PositiveFloat = 1e-4
