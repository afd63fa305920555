"""The two ways in which laneproof declines."""

from laneproof.support.results import Location


class InputError(Exception):
    """A wrong call or unreadable input. The command prints the message as one line and exits with status 2."""


class Unsupported(Exception):
    """Something that is not modelled, or a limit that was reached. The result is `unknown`, with this reason."""

    def __init__(self, reason: str, location: Location | None = None, *, advice: str = "") -> None:
        """`advice` says what a user can do about it, where there is more to say than for any other."""
        super().__init__(reason)
        self.location, self.advice = location, advice
