"""What a user can say about how input is read."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from .errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    """How to read input. The defaults recognise every supported form.

    Args:
        column: The field that holds a record's dialogue, or the column that holds a row's text.
        dialogue_column: In a table, the column that says which dialogue a row belongs to.
        speaker_column: In a table, the column that names the speaker.
        encoding: The text encoding, where it is not recognised.
        form: The form of the files, where their names do not tell.
        pause: In subtitles, the seconds of silence after which a new dialogue starts.
        on_invalid: Called with the error for each bad record or file, which is then skipped. Without it they raise.
        on_note: Called with a remark on something that was left out, such as a picture in a folder.
    """

    column: str | None = None
    dialogue_column: str | None = None
    speaker_column: str | None = None
    encoding: str | None = None
    form: str | None = None
    pause: float = 8.0
    on_invalid: Callable[[InputError], None] | None = None
    on_note: Callable[[str], None] = logger.warning

    def quietly(self) -> "ReadOptions":
        """For reading the same input again, when its faults have been reported."""
        return replace(self, on_note=lambda _: None, on_invalid=self.on_invalid and (lambda _: None))
