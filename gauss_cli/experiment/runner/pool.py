"""Runs splits in parallel, each in its own process, so that one crash doesn't stop the others."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from types import ModuleType

from gauss_cli.core.errors import say
from gauss_cli.core.numerics.cores import available_cores, limit_threads
from gauss_cli.core.progress import Meter
from gauss_cli.experiment.runner import ownership
from gauss_cli.experiment.runner.plan import Plan
from gauss_cli.experiment.runner.worker import Failed, Finished, record_failure, run_task
from gauss_cli.experiment.stages.task import Task

# Forked workers share the parent's imports, which take longer than a small split.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"


@dataclass
class _Worker:
    process: BaseProcess
    remaining: deque[Task]


def run_chains(
    plan: Plan, chains: list[list[Task]], force: bool, jobs: int | None, save_config: bool
) -> dict[Task, Failed]:
    """Run each list of tasks in order, until its first failure. Returns the failures."""
    cores = jobs or available_cores()
    width = min(cores, len(chains))
    _import_methods(plan, [task for chain in chains for task in chain])
    context = multiprocessing.get_context(START_METHOD)
    waiting = deque(chains)
    failures = {}
    workers: dict[Connection, _Worker] = {}
    warned: set[str] = set()
    try:
        with Meter("Running tasks", sum(map(len, chains))) as meter:
            while waiting or workers:
                while waiting and len(workers) < width:
                    receiver, sender = context.Pipe(duplex=False)
                    arguments = plan, waiting[0], force, cores // width, sender
                    process = context.Process(target=_work, args=arguments)  # type: ignore[attr-defined]
                    _start(process)
                    workers[receiver] = _Worker(process, deque(waiting.popleft()))
                    sender.close()
                for receiver in wait(list(workers)):  # type: ignore[assignment]
                    worker = workers[receiver]
                    outcome = _receive(plan, receiver, worker)
                    task = worker.remaining.popleft()
                    if isinstance(outcome, Failed):
                        failures[task] = outcome
                        worker.remaining.clear()
                        if outcome.is_in_every_split:
                            waiting.clear()
                    else:
                        _announce(meter, task, outcome, warned)
                        if save_config:
                            ownership.save_config(plan.folder, plan.config)
                            save_config = False
                    if not worker.remaining:
                        workers.pop(receiver).process.join()
    finally:
        for worker in workers.values():
            worker.process.kill()
            worker.process.join()
    return failures


def _start(process: BaseProcess) -> None:
    """Start a worker. A spawned one would run the user's script again, so that is hidden."""
    script = sys.modules["__main__"]
    sys.modules["__main__"] = ModuleType("__main__")
    try:
        process.start()
    finally:
        sys.modules["__main__"] = script


def _announce(meter: Meter, task: Task, outcome: Finished, warned: set[str]) -> None:
    """Report that a task has finished, and print those of its warnings that are new."""
    took = "fresh" if outcome.seconds is None else f"{outcome.seconds:.1f} s"
    meter.finished(f"{task}: {took} ({outcome.remark})" if outcome.remark else f"{task}: {took}")
    for message in outcome.warnings:
        if message not in warned:
            warned.add(message)
            say(f"Warning: {message}")


def _import_methods(plan: Plan, tasks: list[Task]) -> None:
    """Import the methods before forking, to share them, and before BLAS threads are limited."""
    for task in tasks:
        task.stage.module()
    for entry in plan.config.entries():
        entry.load_function()
    if plan.config.custom or "table" in plan.config.data:
        import_module("gauss_cli.experiment.stages.tables")
    import_module("filelock")


def _receive(plan: Plan, receiver: Connection, worker: _Worker) -> Finished | Failed:
    try:
        return receiver.recv()
    except EOFError:
        worker.process.join()
        code = worker.process.exitcode or 0
        cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
        hint = " It may have run out of memory: lower --jobs." if cause == "SIGKILL" else ""
        failure = Failed(f"its process ended with {cause}.{hint}")
        record_failure(plan, worker.remaining[0], failure.reason)
        return failure


def _work(plan: Plan, tasks: list[Task], force: bool, threads: int, sender: Connection) -> None:
    # On Ctrl-C the parent ends its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _import_methods(plan, tasks)
    limit_threads(threads)
    for task in tasks:
        outcome = run_task(plan, task, force)
        sender.send(outcome)
        if isinstance(outcome, Failed):
            return


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
