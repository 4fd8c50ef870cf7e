"""Puts into one line the failures that are the machine's, and no fault of the program."""

import errno
import re

# PyTorch reports a failed allocation as a RuntimeError, in words that depend on the device and the kernel.
OUT_OF_MEMORY = re.compile(
    r"(can't|cannot) allocate memory|not enough memory|out of memory|bad_alloc|could not create a primitive",
    re.IGNORECASE,
)
MEMORY_REMEDY = (
    "out of memory. Split very long dialogues, close other programs or, in training, "
    "lower the recipe's dialogues_per_batch."
)


def describe_failure(error: BaseException) -> str | None:
    """Return the cause and the remedy, or ``None`` for an error that deserves its traceback."""
    if isinstance(error, MemoryError) or (isinstance(error, RuntimeError) and OUT_OF_MEMORY.search(str(error))):
        return MEMORY_REMEDY
    if not isinstance(error, OSError):
        return None
    if error.errno == errno.ENOMEM:
        return MEMORY_REMEDY
    message = f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return f"{message} Make room on the disk, or choose another place for the output."
    return message
