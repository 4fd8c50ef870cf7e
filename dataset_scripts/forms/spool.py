"""Holds a table's rows on disk, so that grouping and sorting them needs little memory."""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import InputError


class Spool:
    """Items in a temporary database, each with a position and the key of its group. Only this process sees it."""

    def __init__(self) -> None:
        self.database = sqlite3.connect("", check_same_thread=False)
        self.database.execute("PRAGMA journal_mode = OFF")
        self.database.execute("CREATE TABLE items (position INTEGER PRIMARY KEY, key TEXT, item BLOB)")

    def add(self, position: int, item: Any, key: object = None) -> None:
        """Store an item. No two may have the same position."""
        try:
            self.database.execute("INSERT INTO items VALUES (?, ?, ?)", (position, ascii(key), pickle.dumps(item)))
        except sqlite3.OperationalError as error:
            raise _make_room_error(error) from error

    def read_items(self) -> Iterator[Any]:
        """Yield the items by position."""
        for (item,) in self.database.execute("SELECT item FROM items ORDER BY position"):
            yield pickle.loads(item)

    def read_groups(self, most: int) -> Iterator[list[Any]]:
        """Yield each group's items by position, ``most`` at most, and the groups in the order in which they begin."""
        with _explain_lack_of_room():
            self.database.execute("CREATE INDEX IF NOT EXISTS by_key ON items (key)")
            for (key,) in self.database.execute("SELECT key FROM items GROUP BY key ORDER BY MIN(position)"):
                found = self.database.execute("SELECT item FROM items WHERE key = ? ORDER BY position", (key,))
                yield [pickle.loads(item) for (item,) in found.fetchmany(most)]

    def close(self) -> None:
        """Delete the database."""
        self.database.close()


def _make_room_error(error: Exception) -> InputError:
    return InputError(f"no room for a temporary copy of the table ({error}). Set TMPDIR to a folder that has room.")


@contextmanager
def _explain_lack_of_room() -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise _make_room_error(error) from error
