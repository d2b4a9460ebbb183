"""The errors, warnings and messages that are meant for users."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path

ERASE_LINE = "\r\x1b[K"


class InputError(ValueError):
    """A mistake in the usage, the config or the data. The command prints it and exits 2."""

    # True if every train/test split would raise this error, so that the others need not run.
    is_in_every_split = False
    # The files and data sets that the error concerns, outermost first. They prefix the message.
    subjects: tuple[object, ...] = ()

    def __str__(self) -> str:
        return ": ".join(map(str, [*self.subjects, super().__str__()]))


class UnsuitableError(InputError):
    """A model cannot be fitted to this data set. An experiment skips the model and continues."""


class DamagedFileError(InputError):
    """A stored file is truncated or fails a checksum."""

    def __init__(
        self, path: Path, remedy: str = "Run `gauss run CONFIG --verify` to compute it again"
    ) -> None:
        super().__init__(f"{path} is damaged. {remedy}.")
        self.path = path


class RowOverflowError(InputError):
    """A row is so extreme that its result overflows. `index` is its position in the batch."""

    def __init__(self, index: int, row: object = None) -> None:
        name = index if row is None else row
        super().__init__(
            f"row {name} lies so far from the training data that its result overflows."
        )
        self.index = index


class RunError(Exception):
    """A failure that is not the user's mistake. The command prints it and exits 1."""


class GaussWarning(UserWarning):
    """A warning about the data or the results. Experiments also store it in their files."""


def _as_key(key: str, value: object) -> str:
    """Format a setting as it is written in a YAML config."""
    return key if value is None else f"{key}: {value}"


_formatter: ContextVar[Callable[[str, object], str]] = ContextVar("wording", default=_as_key)


def setting(key: str, value: object = None) -> str:
    """Format a setting for an error message: as a config key, a flag or a Python keyword."""
    return f"`{_formatter.get()(key, value)}`"


@contextmanager
def settings_formatted_by(formatter: Callable[[str, object], str]) -> Iterator[None]:
    """Within the block, make `setting` use a front end's syntax, such as flags or keywords."""
    token = _formatter.set(formatter)
    try:
        yield
    finally:
        _formatter.reset(token)


def explain(error: Exception) -> str:
    """A one-line message for any exception."""
    if isinstance(error, InputError | RunError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}"


def say(line: str) -> None:
    """Print a progress line to stderr. Stdout is reserved for results."""
    # On a terminal the line replaces any progress bar, which is then redrawn below it.
    print(ERASE_LINE + line if sys.stderr.isatty() else line, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Issue a `GaussWarning`. In an experiment it also goes into the result file and the report."""
    warnings.warn(message, GaussWarning, stacklevel=2)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Capture the block's warnings. On exit, the yielded list holds their distinct messages."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", GaussWarning)
        yield messages
    messages.extend(dict.fromkeys(str(warning.message) for warning in caught))


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Prefix the block's input errors and warnings with `subject`, such as a file name."""
    try:
        with collected_warnings() as messages:
            yield
    except InputError as error:
        error.subjects = (subject, *error.subjects)
        raise
    for message in messages:
        warn(f"{subject}: {message}")


@contextmanager
def in_every_split() -> Iterator[None]:
    """Mark the block's input errors as ones that every train/test split would raise."""
    try:
        yield
    except InputError as error:
        error.is_in_every_split = True
        raise


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Convert any exception of a file-reading library into an `InputError`."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"can't be read as {what} ({cause}).") from error


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the choice closest to a misspelt word, or lists all choices."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    for match in get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7):
        return f"Did you mean {by_lower_case[match]!r}?"
    return f"Choose from: {listing(by_lower_case.values(), max_items=30)}."


def listing(items: Iterable[object], max_items: int = 8) -> str:
    """Join items with commas. After `max_items`, only the number of the rest is given."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - max_items} more" if len(names) > max_items else ""
    return ", ".join(names[:max_items]) + rest


def aligned(rows: list[list[str]]) -> str:
    """Format rows of strings as left-aligned text columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
