"""Gaussianization of image patches and of labelled tables.

The public API is `__all__`. It is imported on first use, so that the command starts quickly.
"""

from typing import TYPE_CHECKING, Any

from gauss_cli.version import __version__ as __version__

__all__ = [
    "DivisiveNormalizer",
    "ElasticGaussianizer",
    "FlowGaussianizer",
    "RadialGaussianizer",
    "load",
]

if TYPE_CHECKING:
    from gauss_cli.api.estimators import (
        DivisiveNormalizer,
        ElasticGaussianizer,
        FlowGaussianizer,
        RadialGaussianizer,
        load,
    )


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gauss_cli.api import estimators

    return getattr(estimators, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
