"""The settings of one fit, from flags, `--set` or keyword arguments."""

import re
from collections.abc import Mapping, Sequence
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
    """The settings that every fit has. `fit_settings` adds a section for the model's options."""

    # None keeps the missing values, for the model to handle.
    missing: Literal["refuse", "drop", "impute"] | None = None  # type: ignore[assignment]
    target: int | str | None = None
    remove_dc: bool | None = None
    shape: Sides | None = Field(
        None,
        description="The patch shape: (height, width) or (height, width, bands). Each band has "
        "its own mean.",
    )
    checks: bool = Field(
        True,
        description="Whether to validate a fit to a table on held-out rows, which calibrates its "
        "probabilities and gives it p-values.",
    )
    ica: IcaOptions = Field(default_factory=IcaOptions)

    @property
    def target_column(self) -> int | str | None:
        """The regression target's column, by name or position."""
        return self.target

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if self.label is not None and self.target is not None:
            raise ValueError(f"give {setting('label')} or {setting('target')}, not both")
        return self


class FitPatches(Patches):
    """Patch settings whose defaults depend on the images, and so are validated only later."""

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        return self


class ImageFitSettings(FitSettings):
    """The settings of a fit to images. Unset `patches` keys get defaults from the images."""

    images: Images
    patches: FitPatches = Field(default_factory=FitPatches)


def fit_settings(
    spec: Spec,
    values: Mapping[str, object],
    overrides: Sequence[str] = (),
    base: type[FitSettings] = FitSettings,
) -> FitSettings:
    """Validate the settings of one fit. An option may be given with or without its section name."""
    settings_class = with_options_of([spec], base)
    sections = {key: name for name, group in spec.options.items() for key in group.model_fields}
    nested: dict[str, Any] = {key: value for key, value in values.items() if key not in sections}
    for key in values.keys() & sections:
        nested[sections[key]] = nested.get(sections[key], {}) | {key: values[key]}
    dotted = []
    for override in overrides:
        home = sections.get(fold(override.partition("=")[0]))
        dotted.append(f"{home}.{override}" if home else override)
    return checked(settings_class, with_overrides(nested, dotted, settings_class))


def reading_settings(values: Mapping[str, object], overrides: Sequence[str] = ()) -> FitSettings:
    """Validate only the settings that all models share, to read a table before choosing a model."""
    shared = FitSettings.model_fields
    given = {key: value for key, value in values.items() if fold(key) in shared}
    overrides = [o for o in overrides if fold(re.split("[.=]", o)[0]) in shared]
    return checked(FitSettings, with_overrides(given, overrides, FitSettings))
