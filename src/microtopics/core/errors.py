"""The errors that a user can cause, and can mend."""

from collections.abc import Callable, Iterable
from itertools import islice


class InputError(ValueError):
    """A mistake in a file or an option. The message names the place, the cause and the fix."""


class LimitError(InputError):
    """Input beyond a stated limit on size, expansion or nesting."""


class MicrotopicsWarning(UserWarning):
    """Something about the data or the fit that the user should know."""


def listing(values: Iterable[object], most: int = 5, show: Callable[[str], str] = repr) -> str:
    """Quote the first few values for a message: ``'a', 'b' and 7 more``.

    For phrases that are worded already, `show` is ``str``.
    """
    rest = iter(values)
    shown = ", ".join(show(str(value)) for value in islice(rest, most))
    more = sum(1 for _ in rest)
    return f"{shown} and {more:,} more" if more else shown


def counted(number: int, noun: str) -> str:
    """``1 sample`` or ``1,200 samples``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def is_interrupt(error: BaseException | None) -> bool:
    """Whether Ctrl-C is behind an error. One that lands as a kernel returns is a SystemError."""
    while isinstance(error, SystemError):
        error = error.__cause__
    return isinstance(error, KeyboardInterrupt)
