"""The mixture of grey 8×8 patches that comes with gauss. `make prior` fits it."""

from pathlib import Path

import h5py

from gauss_cli.core.errors import InputError
from gauss_cli.storage import sources

PATH = Path(__file__).with_name("builtin_prior.h5")


def path_for(source: Path) -> Path:
    """The prior's file, for a command that was given an input but no model.

    If the input is itself a model, the output was forgotten, and the image would be overwritten.
    """
    if source.is_file() and h5py.is_hdf5(source):
        with h5py.File(source) as file:
            if "format_version" in file.attrs:
                raise InputError(f"{source} is a model. Give INPUT and OUTPUT after it.")
    if not (sources.is_surely_image(source) or source.suffix.lower() in sources.ARRAY_SUFFIXES):
        raise InputError(f"{source} is not an image. For a table, give its MODEL.h5 first.")
    return PATH
