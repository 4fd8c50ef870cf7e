"""Makes edits to the rows of an Arrow table. Only the columns that they name are built anew."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import InputError
from ..messages import WEIGHT_FIELD
from .edits import Action, Edit, FieldPath, edit_value


def widen_schema(schema: Any, edits: Iterable[Edit]) -> Any:
    """Return the schema with a field for each weight that the edits may add."""
    import pyarrow as pa

    row_type = pa.struct(list(schema))
    for edit in edits:
        if edit.action is Action.MASK:
            row_type = _add_weight(row_type, edit.path)
        elif edit.action is Action.MASK_ITEMS:
            row_type = _add_weight(row_type, (*edit.path, 0))
    return pa.schema(list(row_type), schema.metadata)


def _add_weight(kind: Any, path: FieldPath) -> Any:
    import pyarrow as pa

    if pa.types.is_struct(kind):
        fields = list(kind)
        if path:
            index = kind.get_field_index(path[0])
            fields[index] = fields[index].with_type(_add_weight(fields[index].type, path[1:]))
        elif (index := kind.get_field_index(WEIGHT_FIELD)) < 0:
            fields.append(pa.field(WEIGHT_FIELD, pa.int64()))
        elif not (pa.types.is_integer(fields[index].type) or pa.types.is_floating(fields[index].type)):
            fields[index] = pa.field(WEIGHT_FIELD, pa.float64())
        return pa.struct(fields)
    if hasattr(kind, "value_field"):
        item = kind.value_field.with_type(_add_weight(kind.value_type, path[1:]))
        return pa.large_list(item) if pa.types.is_large_list(kind) else pa.list_(item)
    return kind  # JSON that is held as text has room for any field.


def edit_table(table: Any, edits_by_row: Sequence[Sequence[Edit]], schema: Any) -> Any:
    """Return the table with each row's edits made, under a schema from :func:`widen_schema`."""
    import pyarrow as pa

    all_edits = {edit._replace(argument=None) for edits in edits_by_row for edit in edits}
    if not all_edits:
        return table
    if widen_schema(schema, all_edits) != schema:
        raise InputError("the rows keep their messages in different columns. Name the output NAME.jsonl.")
    names = {edit.column for edit in all_edits}
    records = table.select([name for name in table.column_names if name in names]).to_pylist()
    records = [
        edit_value(record, edits) for record, edits in zip(records or [{}] * len(table), edits_by_row, strict=True)
    ]
    columns = []
    for field in schema:
        if field.name in names:
            columns.append(
                pa.array([record.get(field.name) for record in records], _to_storage(field.type)).cast(field.type)
            )
        else:
            columns.append(table[field.name])
    return pa.table(columns, schema=schema)


def _to_storage(kind: Any) -> Any:
    """Return a type without its extensions, such as JSON, which cannot be built from Python values inside a list."""
    import pyarrow as pa

    if isinstance(kind, pa.BaseExtensionType):
        return _to_storage(kind.storage_type)
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_to_storage(field.type)) for field in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        make_list = pa.list_ if pa.types.is_list(kind) else pa.large_list
        return make_list(kind.value_field.with_type(_to_storage(kind.value_type)))
    return kind
