"""The versions that every stored file records."""

__version__ = "0.4.0"


def library_versions() -> dict[str, str]:
    """The versions of the libraries that results depend on."""
    from importlib.metadata import version  # Slow to import, and `--help` doesn't need it.

    return {name: version(name) for name in ("numpy", "scipy", "scikit-learn")}
