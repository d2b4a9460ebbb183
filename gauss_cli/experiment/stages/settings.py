"""The settings of one model's fit within an experiment."""

from gauss_cli.config.experiments import Config
from gauss_cli.fitting.settings import FitSettings
from gauss_cli.methods.spec import Spec, with_options_of


def model_settings(config: Config, spec: Spec) -> FitSettings:
    """A model's options from the config. Held-out checks run only if the model needs them."""
    sections = dict(zip(spec.options, spec.options_in(config), strict=True))
    checks = config.checks and spec.needs_checks
    return with_options_of([spec], FitSettings).model_validate(sections | {"checks": checks})
