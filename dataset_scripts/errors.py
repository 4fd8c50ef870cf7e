"""The error for anything that a user can put right."""


class InputError(ValueError):
    """Bad input or a bad setting. The message is one line: the place, the cause and the remedy."""

    def at(self, place: str) -> "InputError":
        """Return the same error, with its place in front."""
        return InputError(f"{place}: {self}")


def first_line(error: BaseException) -> str:
    """Return what another library's error says, short enough to quote."""
    lines = str(error).strip().splitlines()
    return lines[0].rstrip(".") if lines else type(error).__name__
