"""The options that say how input is read."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from .errors import InputError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading input. The defaults recognise every supported form.

    Args:
        column: The field that holds a record's dialogue or one of its replies, or the column that holds a row's text.
        dialogue_column: In a table, the column that says which dialogue a row belongs to.
        speaker_column: In a table, the column that names the speaker.
        encoding: The text encoding. By default JSON is UTF-8, and the encoding of other text is detected.
        form: The form of the files, as ``--input-format`` names it. By default their names or contents decide.
        pause: In subtitles, the seconds of silence after which a new dialogue starts.
        on_invalid: Called with the error for each bad record or file, which is then skipped. By default the
            error is raised.
        on_note: Called with a remark on something that was left out, such as a picture in a folder. By
            default the remark is logged as a warning.
        on_read: Called at the end with a line for each form, which says where the text, the speakers, the dialogues
            and their order were found. By default the line is logged as information.
    """

    column: str | None = None
    dialogue_column: str | None = None
    speaker_column: str | None = None
    encoding: str | None = None
    form: str | None = None
    pause: float = 8.0
    on_invalid: Callable[[InputError], None] | None = None
    on_note: Callable[[str], None] = logger.warning
    on_read: Callable[[str], None] = logger.info

    def quietly(self) -> "ReadOptions":
        """Return options for reading the same input again, without reporting its notes and faults twice."""
        if self.on_invalid:
            return replace(self, on_note=_ignore, on_read=_ignore, on_invalid=_ignore)
        return replace(self, on_note=_ignore, on_read=_ignore)


def _ignore(report: object) -> None:
    pass
