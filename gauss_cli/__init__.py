"""Measure and remove the dependence in images and tables, by making them Gaussian.

The public API is `__all__`. It is imported on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gauss_cli.version import __version__ as __version__

__all__ = [
    "CausalGaussianizer",
    "CouplingGaussianizer",
    "DivisiveNormalizer",
    "ElasticGaussianizer",
    "FlowGaussianizer",
    "GaussianizingClassifier",
    "MaskedGaussianizer",
    "RadialGaussianizer",
    "bits_per_pixel",
    "check_model",
    "denoise",
    "fit",
    "information_scores",
    "load",
    "mutual_information",
    "run",
]

if TYPE_CHECKING:
    from gauss_cli.api.contract import check_model
    from gauss_cli.api.estimators.classifier import GaussianizingClassifier
    from gauss_cli.api.estimators.denoising import denoise
    from gauss_cli.api.estimators.functions import fit, load
    from gauss_cli.api.estimators.images import bits_per_pixel
    from gauss_cli.api.estimators.information import information_scores, mutual_information
    from gauss_cli.api.estimators.transformers import (
        CausalGaussianizer,
        CouplingGaussianizer,
        DivisiveNormalizer,
        ElasticGaussianizer,
        FlowGaussianizer,
        MaskedGaussianizer,
        RadialGaussianizer,
    )
    from gauss_cli.experiment.running import run

_HOMES = (
    "api.estimators.transformers",
    "api.estimators.classifier",
    "api.estimators.functions",
    "api.estimators.information",
    "api.estimators.denoising",
    "api.estimators.images",
    "api.contract",
    "experiment.running",
)


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if found := getattr(import_module(f"gauss_cli.{home}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
