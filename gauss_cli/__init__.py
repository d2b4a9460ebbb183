"""Gaussianization of image patches and of tables.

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
    "RadialGaussianizer",
    "check_model",
    "load",
]

if TYPE_CHECKING:
    from gauss_cli.estimators.loading import load
    from gauss_cli.estimators.patches import (
        CausalGaussianizer,
        DivisiveNormalizer,
        RadialGaussianizer,
    )
    from gauss_cli.estimators.tables import (
        CouplingGaussianizer,
        ElasticGaussianizer,
        FlowGaussianizer,
        GaussianizingClassifier,
    )
    from gauss_cli.evaluation.contract import check_model


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in (
            "estimators.patches",
            "estimators.tables",
            "estimators.loading",
            "evaluation.contract",
        ):
            if found := getattr(import_module(f"gauss_cli.{home}"), name, None):
                return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
