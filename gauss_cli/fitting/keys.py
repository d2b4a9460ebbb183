"""The settings of one fit, from flags, `--set` or keywords."""

import re
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from gauss_cli.core.errors import setting
from gauss_cli.core.settings.checking import checked, with_overrides
from gauss_cli.core.settings.spelling import fold
from gauss_cli.images.options import Images, Patches, Sides
from gauss_cli.methods.bases.options import IcaOptions
from gauss_cli.methods.spec import Spec, with_options_of
from gauss_cli.tables.options import TableReading


class FitSettings(TableReading):
    """The settings of one fit, besides a section for each of its model's groups of options."""

    # None keeps the gaps, for the model to deal with.
    missing: Literal["refuse", "drop", "impute"] | None = None  # type: ignore[assignment]
    target: int | str | None = None
    remove_dc: bool | None = None
    shape: Sides | None = Field(
        None,
        description="(height, width) or (height, width, bands) of patches. Each band has its own "
        "mean.",
    )
    checks: bool = Field(
        True,
        description="Check a fit to a table on held-out rows, which calibrate it and give it "
        "p-values.",
    )
    ica: IcaOptions = Field(default_factory=IcaOptions)

    @property
    def target_column(self) -> int | str | None:
        """The number to predict."""
        return self.target

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if self.label is not None and self.target is not None:
            raise ValueError(f"give {setting('label')} or {setting('target')}, not both")
        return self


class FitPatches(Patches):
    """Their size may follow the images, so they are judged only once those have been read."""

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        return self


class ImageFitSettings(FitSettings):
    """The settings of one fit to images. The `patches` keys that are left out follow the images."""

    images: Images
    patches: FitPatches = Field(default_factory=FitPatches)


def fit_settings(
    spec: Spec,
    values: dict[str, Any],
    overrides: Sequence[str] = (),
    base: type[FitSettings] = FitSettings,
) -> Any:
    """The settings of one fit. An option may be given with or without its section's name."""
    settings_class = with_options_of([spec], base)
    sections = {key: name for name, group in spec.options.items() for key in group.model_fields}
    nested = {key: value for key, value in values.items() if key not in sections}
    for key in values.keys() & sections:
        nested[sections[key]] = nested.get(sections[key], {}) | {key: values[key]}
    dotted = []
    for override in overrides:
        home = sections.get(fold(override.partition("=")[0]))
        dotted.append(f"{home}.{override}" if home else override)
    return checked(settings_class, with_overrides(nested, dotted, settings_class))


def reading_settings(values: dict[str, Any], overrides: Sequence[str] = ()) -> FitSettings:
    """Those settings of a fit that every model has, for reading a table before one is chosen."""
    shared = FitSettings.model_fields
    values = {key: value for key, value in values.items() if fold(key) in shared}
    overrides = [o for o in overrides if fold(re.split("[.=]", o)[0]) in shared]
    return checked(FitSettings, with_overrides(values, overrides, FitSettings))
