"""Converts older headers: adds per-model parts, and marks results with known faults as stale."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gauss_cli.core.errors import InputError
from gauss_cli.storage import trees
from gauss_cli.storage.header import Header, PartHeader

# The sections of options that each model of format 1 had.
SECTIONS = {
    **dict.fromkeys(["HAD", "SYM", "ICA", "cHAD", "cSYM", "cICA"], ("lp.",)),
    **dict.fromkeys(["cOPT", "cOPT-random"], ("lp.", "filters.")),
    **dict.fromkeys(["G", "accG"], ("elastic.",)),
    "dnICA": ("divisive.",),
    "flow": ("flow.",),
}


def with_faults_marked(header: Header) -> Header:
    """Mark results as stale (revision 0) if their stored warnings show a fault since fixed."""
    signs = [
        "only numbers the rows and can leak",
        "seems to sum up other rows",
        "skipped above the data",
        "bands barely correlate",
    ]
    if header.settings.get("images.dither") is True:
        signs.append("Set `images.dither: gaps`")
    if not any(sign in warning for sign in signs for warning in header.warnings):
        return header
    parts = {name: replace(part, revision=0) for name, part in header.parts.items()}
    return replace(header, parts=parts)


def with_parts(path: Path, header: Header) -> Header:
    """Split a format 1 header into one part per model, as later formats have."""
    whole = PartHeader(
        header.revision, header.settings, header.inputs, header.digest, header.warnings
    )
    if header.stage == "fit-lp":
        parts = {"PIX": replace(whole, settings={})}
        parts |= {name: _model_part(whole, name, {"seed"}) for name in whole.settings["models"]}
    elif header.stage == "elastic-gaussianize":
        parts = _transform_parts(whole)
    elif header.stage == "classify":
        parts = _score_parts(path, whole)
    else:
        return replace(header, parts={"": whole})

    def part_of(message: str) -> str:
        """The part whose model or data set a warning starts with, or else the first part."""
        named = [part for part in parts if message.startswith(f"{part.removesuffix('/')}: ")]
        return max(named, key=len, default=next(iter(parts)))

    for name, part in parts.items():
        warnings = [message for message in whole.warnings if part_of(message) == name]
        digest = trees.fingerprint([whole.digest, name])
        parts[name] = replace(part, digest=digest, warnings=warnings)
    return replace(header, parts=parts)


def _model_part(whole: PartHeader, name: str, shared: set[str]) -> PartHeader:
    settings = {
        key: value
        for key, value in whole.settings.items()
        if key in shared or key.startswith(SECTIONS.get(name, ()))
    }
    return replace(whole, settings=settings)


def _transform_parts(whole: PartHeader) -> dict[str, PartHeader]:
    keys = [key for key in whole.settings if key.startswith("datasets.")]
    parts = {}
    for section in dict.fromkeys(map(_section_of, keys)):
        dataset = section.removeprefix("datasets.")
        shared = {"seed", "holdout", *(key for key in keys if _section_of(key) == section)}
        inputs = {key: whole.inputs[key] for key in whole.inputs if _section_of(key) == section}
        # The part without a transform's name holds the rows.
        for transform in ["", *whole.settings["transforms"]]:
            part = _model_part(replace(whole, inputs=inputs), transform, shared)
            parts[f"{dataset}/{transform}"] = part
    return parts


def _section_of(key: str) -> str:
    return key.rpartition(".")[0]


def _score_parts(path: Path, whole: PartHeader) -> dict[str, PartHeader]:
    """A header part for each pair of a transform and a classifier, even if it was skipped."""
    rows = trees.as_written(path, "scores")["errors"]
    with suppress(InputError, OSError):
        fits = trees.as_written(path.with_name("elastic.h5"), "index")["fits"]
        rows += [fit for fit in fits if "skipped" in fit]

    parts = {}
    settings = {"seed": whole.settings["seed"]}
    for dataset, transform in dict.fromkeys((row["dataset"], row["transform"]) for row in rows):
        source = f"{dataset}/" if transform == "O" else f"{dataset}/{transform}"
        inputs = {source: trees.fingerprint([whole.inputs["elastic-gaussianize"], source])}
        for classifier in whole.settings["classifiers"]:
            parts[f"{dataset}/{transform}/{classifier}"] = PartHeader(
                whole.revision, settings, inputs
            )
    return parts
