"""A scorer in the form that Ray Data's ``map_batches`` takes."""

from typing import Any

import pyarrow as pa

from dataset_scripts.errors import InputError

from ..scoring.scorer import Scorer
from ..storage.loading import Checkpoint

# Declared, because a batch in which nothing has a score would otherwise get other types than the rest.
COLUMNS = {
    "score": pa.float64(),
    "turn_scores": pa.list_(pa.float64()),
    "weakest_turn": pa.int64(),
    "warnings": pa.list_(pa.string()),
}


class BatchScorer:
    """Adds ``score``, ``turn_scores``, ``weakest_turn`` and ``warnings`` to each batch. It loads the model once.

    Args:
        model, device: As for :meth:`Scorer.from_pretrained`.
        role, column: As for :meth:`Scorer.score`.

    Example:
        >>> BatchScorer()({"utterances": [["Is it far?", "About ten minutes on foot."]]})["weakest_turn"].to_pylist()
        [1]
    """

    def __init__(
        self, model: Checkpoint = None, *, role: str | None = None, column: str | None = None, device: str | None = None
    ) -> None:
        self._scorer = Scorer.from_pretrained(model, device=device)
        self._role = role
        self._column = column

    def __call__(self, batch: Any) -> pa.Table:
        """Takes an Arrow table, a data frame or a dict of columns."""
        if not isinstance(batch, pa.Table):
            batch = pa.table({name: list(batch[name]) for name in batch})
        if taken := [name for name in COLUMNS if name in batch.column_names]:
            raise InputError(f'the batch has a "{taken[0]}" column already. Rename it.')
        results = self._scorer.score(batch.to_pylist(), role=self._role, column=self._column)
        for name, kind in COLUMNS.items():
            batch = batch.append_column(name, pa.array([getattr(result, name) for result in results], kind))
        return batch
