"""Defines the record in which every evaluation reports its figures."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    """One figure of an evaluation.

    Attributes:
        corpus: The input's name.
        split: The part of it that was used.
        metric: ``accuracy`` (%), ``spearman``, ``recall`` or ``auc``. At a threshold, in percent: ``precision``,
            ``breaks-caught`` (its recall) and ``right-reason``.
        task: A perturbation, ``rated-replies``, ``turn-ratings``, ``dialogue-ratings``, ``random-replies``,
            ``adversarial-replies`` or, for Recall_10@1, ``10@1``.
        count: The number of dialogues, rated items or contexts.
        value: The figure, or ``None`` where it is undefined, as for constant ratings.
        low: The lower end of the 95% bootstrap interval.
        high: Its upper end.
        variant: ``no-overlap`` leaves out the dialogues that overlap the training split; ``tf-idf`` is that baseline;
            ``other-threshold`` is at a threshold that is not the checkpoint's.
        length_baseline: What the number of words alone achieves.
        rules_baseline: What three simple rules achieve.
        threshold: The score below which a reply was flagged, where the figure depends on one.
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
    rules_baseline: float | None = None
    threshold: float | None = None
