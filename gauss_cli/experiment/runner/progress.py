"""Progress on stderr: a bar on a terminal, and plain lines in a batch log."""

import sys
from typing import Self

from rich import progress
from rich.console import Console

from gauss_cli.experiment.runner.worker import Finished
from gauss_cli.experiment.stages.task import Task


class Progress:
    """Counts the tasks that have finished, and shows each warning once."""

    def __init__(self, total: int) -> None:
        self._total, self._count = total, 0
        self._warned: set[str] = set()
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}"),
            console=Console(stderr=True),
            # Workers are forked, and must inherit neither a drawing thread nor its streams.
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
            transient=True,
        )
        self._row = self._bar.add_task("", total=total)
        self._on_terminal = sys.stderr.isatty()

    def __enter__(self) -> Self:
        if self._on_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._on_terminal:
            self._bar.stop()

    def refresh(self) -> None:
        """Draw the bar again."""
        self._bar.refresh()

    def finished(self, task: Task, outcome: Finished) -> None:
        """Note one more task."""
        self._count += 1
        took = "fresh" if outcome.seconds is None else f"{outcome.seconds:.1f} s"
        if outcome.remark:
            took += f" ({outcome.remark})"
        self._bar.update(self._row, completed=self._count, description=f"{task}: {took}")
        if not self._on_terminal:
            self._say(f"[{self._count}/{self._total}] {task}: {took}")
        for message in outcome.warnings:
            if message not in self._warned:
                self._warned.add(message)
                self._say(f"Warning: {message}")

    def _say(self, line: str) -> None:
        self._bar.console.out(line, highlight=False)
