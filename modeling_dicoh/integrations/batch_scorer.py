"""A scorer in the form that Ray Data's ``map_batches`` takes."""

from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

import pyarrow as pa

from dataset_scripts.errors import InputError
from dataset_scripts.forms.arrow import to_records

from ..scoring.result import DialogueScore
from ..scoring.scorer import Scorer
from ..storage.locating import Checkpoint

ARROW_TYPES = {float: pa.float64(), int: pa.int64(), str: pa.string(), bool: pa.bool_()}


def to_arrow_type(hint: Any) -> pa.DataType:
    """Return the Arrow type of a field of the result. Any Arrow value may be null."""
    if get_origin(hint) is UnionType:
        (hint,) = set(get_args(hint)) - {NoneType}
    if get_origin(hint) is list:
        return pa.list_(to_arrow_type(get_args(hint)[0]))
    if is_typeddict(hint):
        return pa.struct({name: to_arrow_type(part) for name, part in get_type_hints(hint).items()})
    return ARROW_TYPES[hint]


# Declared, because a batch in which nothing has a score would otherwise get other types than the rest.
COLUMNS = {name: to_arrow_type(hint) for name, hint in get_type_hints(DialogueScore).items() if name != "id"}
# A batch that has a column of this name keeps it, and the result goes under the other.
SPARE_NAMES = {"breaks": "dicoh_breaks"}


class BatchScorer:
    """Adds each field of :class:`DialogueScore` but ``id`` to a batch, as a column. It loads the model once.

    If the batch has a ``breaks`` column of its own, the result's is named ``dicoh_breaks``.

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
        """Score a batch, and return it as an Arrow table with the new columns.

        Args:
            batch: An Arrow table, a data frame or a dict of columns, with one dialogue a row.
        """
        if not isinstance(batch, pa.Table):
            batch = pa.table({name: list(batch[name]) for name in batch})
        names = {name: SPARE_NAMES.get(name, name) if name in batch.column_names else name for name in COLUMNS}
        if taken := [name for name in names.values() if name in batch.column_names]:
            raise InputError(f'the batch has a "{taken[0]}" column already. Rename it.')
        results = self._scorer.score(to_records(batch), role=self._role, column=self._column)
        for name, kind in COLUMNS.items():
            batch = batch.append_column(names[name], pa.array([getattr(result, name) for result in results], kind))
        return batch
