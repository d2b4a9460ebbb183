"""`run --sweep`: a folder for each combination of values, and one comparison above them.

The variants' folders know of each other, and copy whatever one of them has already computed.
"""

from collections.abc import Sequence
from itertools import combinations, product
from math import prod
from pathlib import Path

from gauss_cli.config import loading
from gauss_cli.core import limits
from gauss_cli.core.errors import InputError, say
from gauss_cli.core.settings.spelling import fold
from gauss_cli.experiment.runner import local, ownership
from gauss_cli.experiment.runner.folder import SWEEP, Folder
from gauss_cli.experiment.runner.plan import Plan
from gauss_cli.report.results import PAGE, TEXT


def plan_variants(
    source: str, overrides: Sequence[str], sweeps: Sequence[str], out: Path | None
) -> tuple[list[Plan], Path]:
    """A plan for each combination of swept values, and their parent folder.

    Without a sweep, there is one plan.
    """
    if not sweeps:
        plan = Plan(source, overrides, out)
        return [plan], plan.folder.path
    axes = [_settings(sweep) for sweep in sweeps]
    keys = [sweep.partition("=")[0].strip() for sweep in sweeps]
    if len(set(map(fold, keys))) < len(keys):
        raise InputError("--sweep names a key twice. Give all its values at once.")
    for inner, section in combinations(keys, 2):
        if _parts(inner)[: len(_parts(section))] == _parts(section):
            raise InputError(
                f"--sweep {section} would replace the value of --sweep {inner}. Sweep {section} "
                "first."
            )
    limits.check(prod(map(len, axes)), limits.VARIANTS, "variants", "Sweep fewer values.")
    path = loading.locate(source)
    stem = path.resolve().parent.name if path.name == loading.SAVED_NAME else path.stem
    folder = out or Path("results", loading.folder_name(stem, [*overrides, "sweep", *keys]))
    plans = []
    for settings in product(*axes):
        variant_folder = folder / loading.folder_name("", settings, with_slurm=True)
        plans.append(Plan(source, [*overrides, *settings], variant_folder))
    if len({plan.folder.path.name.casefold() for plan in plans}) < len(plans):
        raise InputError("--sweep gives a value twice.")
    return plans, folder


def variants_in(source: str) -> list[Plan]:
    """The plans of the variants in a sweep's folder. Empty if CONFIG is not such a folder."""
    folder = Path(source)
    names = Folder(folder).read_note(SWEEP).get("variants", []) if folder.is_dir() else []
    places = (folder / Path(name).name for name in names)
    return [Plan(str(place)) for place in places if Folder(place).config_path.is_file()]


def open_folder(plans: list[Plan], folder: Path) -> None:
    """Record the variants in their parent folder, beside those of earlier sweeps there."""
    if any(folder.glob(ownership.STAGE_FILES)):
        raise InputError(f"{folder} is a run's own folder. Give --out a new one for the sweep.")
    ownership.refuse_foreign(Folder(folder), [PAGE, TEXT])
    known = Folder(folder).read_note(SWEEP).get("variants", [])
    if new := [plan.folder.path.name for plan in plans if plan.folder.path.name not in known]:
        Folder(folder).write_note(SWEEP, {"variants": known + new})


def run_variants(plans: list[Plan], split: int | None, force: bool, cores: int | None) -> list[str]:
    """Run the plans in turn, so that each can copy from those before it. Returns their reports."""
    texts = []
    for plan in plans:
        if len(plans) > 1:
            say(f"Variant {plan.folder.path.name}")
        texts.append(local.run(plan, split, force, cores))
    return texts


def _parts(key: str) -> list[str]:
    return list(map(fold, key.split(".")))


def _settings(sweep: str) -> list[str]:
    """Split KEY=A,B into [KEY=A, KEY=B]. A comma inside brackets or quotes is part of its value."""
    key, _, text = sweep.partition("=")
    values = loading.split_values(text, f"--sweep {key}")
    if not key.strip() or len(values) < 2:
        raise InputError(
            f"--sweep takes a key and two values or more, such as patches.size=5,7, not {sweep!r}."
        )
    return [f"{key.strip()}={value}" for value in values]
