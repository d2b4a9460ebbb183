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

    # Set where every split would meet it, so that the others needn't try.
    is_in_every_split = False
    # The files and the data sets that it is about, from the outermost.
    subjects: tuple[object, ...] = ()

    def __str__(self) -> str:
        return ": ".join(map(str, [*self.subjects, super().__str__()]))


class UnsuitableError(InputError):
    """A transform can't handle this data set. A run skips it and goes on."""


class DamagedFileError(InputError):
    """A stored file is truncated or fails a checksum."""

    def __init__(
        self, path: Path, remedy: str = "`gauss run CONFIG --verify` computes it again"
    ) -> None:
        super().__init__(f"{path} is damaged. {remedy}.")
        self.path = path


class RowOverflowError(InputError):
    """The result of one of some rows overflows. `index` is its place among them."""

    def __init__(self, index: int, row: object = None) -> None:
        name = index if row is None else row
        super().__init__(
            f"row {name} lies so far from the training data that its result overflows."
        )
        self.index = index


class RunError(Exception):
    """Work failed through no mistake of the user. The command prints it and exits 1."""


class GaussWarning(UserWarning):
    """Something that a reader of the results should know. Stages store these in their files."""


def _as_key(key: str, value: object) -> str:
    """A setting as a config has it."""
    return key if value is None else f"{key}: {value}"


_formatter: ContextVar[Callable[[str, object], str]] = ContextVar("wording", default=_as_key)


def setting(key: str, value: object = None) -> str:
    """A setting for a message's advice, as the user would type it where they are."""
    return f"`{_formatter.get()(key, value)}`"


@contextmanager
def settings_formatted_by(formatter: Callable[[str, object], str]) -> Iterator[None]:
    """Let a front end word each `setting` inside: as a flag, or as a keyword."""
    token = _formatter.set(formatter)
    try:
        yield
    finally:
        _formatter.reset(token)


def explain(error: Exception) -> str:
    """One line on any error."""
    if isinstance(error, InputError | RunError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"{type(error).__name__}: {error}"


def say(line: str) -> None:
    """A line of progress. Only results go to stdout."""
    # On a terminal it takes the place of any progress bar, which is then drawn again below it.
    print(ERASE_LINE + line if sys.stderr.isatty() else line, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Tell the user. In a run, the message also goes into the file and the report."""
    warnings.warn(message, GaussWarning, stacklevel=2)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Hold back warnings. On exit the list has their messages, each once."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", GaussWarning)
        yield messages
    messages.extend(dict.fromkeys(str(warning.message) for warning in caught))


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put `subject` before the input errors and the warnings raised inside."""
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
    """Mark the input errors raised inside as the same for all splits."""
    try:
        yield
    except InputError as error:
        error.is_in_every_split = True
        raise


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Turn whatever a file library raises into an input error."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"can't be read as {what} ({cause}).") from error


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence with the choice nearest to a misspelt word, or else with all the choices."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    for match in get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.7):
        return f"Did you mean {by_lower_case[match]!r}?"
    return f"Choose from: {listing(by_lower_case.values(), max_items=30)}."


def listing(items: Iterable[object], max_items: int = 8) -> str:
    """Items joined by commas, cut short after `max_items`."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - max_items} more" if len(names) > max_items else ""
    return ", ".join(names[:max_items]) + rest


def aligned(rows: list[list[str]]) -> str:
    """Lines of cells, in columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
