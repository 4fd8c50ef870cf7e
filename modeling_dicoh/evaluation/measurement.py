"""One figure of an evaluation."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    """
    Attributes:
        corpus: The input's name.
        split: The part of it that was used.
        metric: ``accuracy`` (%), ``spearman`` or ``recall``.
        task: A perturbation, ``turn-ratings``, ``dialogue-ratings``, ``random-replies``, ``adversarial-replies``
            or, for Recall_10@1, ``10@1``.
        count: Dialogues, rated items or contexts.
        value: ``None`` where it is undefined, as for constant ratings.
        low, high: The 95% bootstrap interval.
        variant: ``no-overlap`` leaves out the dialogues that overlap the training split; ``tf-idf`` is that baseline.
        length_baseline: What the number of words alone achieves.
    """

    corpus: str
    split: str
    metric: str
    task: str
    count: int
    value: float | None
    low: float | None
    high: float | None
    variant: str = "all"
    length_baseline: float | None = None
