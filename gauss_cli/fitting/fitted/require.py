"""Narrows a `Fitted` to the subclass that can do a job, or raises an error that says why not.

Commands call these before they read any data, as in `require.imputer(fitted).fill(x, rng)`.
"""

from gauss_cli.core.errors import InputError, setting
from gauss_cli.core.models.protocols import Classifier, Conditional, Restorer
from gauss_cli.fitting.fitted.base import Fitted
from gauss_cli.fitting.fitted.images import FittedToImages
from gauss_cli.fitting.fitted.patches import FittedToPatches
from gauss_cli.fitting.fitted.refusals import NO_P_VALUES, unsupported
from gauss_cli.fitting.fitted.table import FittedToTable
from gauss_cli.fitting.fitted.typed import FittedToTypedRows


def imputer(fitted: Fitted) -> FittedToTypedRows:
    """A model that predicts any cell from the rest of its row, to fill or to explain it."""
    if not isinstance(fitted, FittedToTypedRows):
        raise unsupported(fitted.name, Conditional)
    return fitted


def regressor(fitted: Fitted) -> FittedToTypedRows:
    """A model that was fitted with a numeric target."""
    if not (isinstance(fitted, FittedToTypedRows) and fitted.schema.target):
        raise InputError(f"{setting('level')} is for a model that was fitted with a target.")
    return fitted


def classifier(fitted: Fitted) -> FittedToTable:
    """A model that was fitted with class labels."""
    if not (isinstance(fitted, FittedToTable) and fitted.classes):
        raise unsupported(fitted.name, Classifier)
    return fitted


def anomaly_detector(fitted: Fitted) -> FittedToTable:
    """A model of a table that has held-out scores, from which it gives p-values."""
    if not (isinstance(fitted, FittedToTable) and fitted.has_p_values):
        raise InputError(NO_P_VALUES)
    return fitted


def table_model(fitted: Fitted) -> FittedToTable:
    """A model of a table, which `check` can evaluate on new rows."""
    if not isinstance(fitted, FittedToTable):
        raise InputError(
            "this model checks whole images. For an array that is one, add --image; for rows of "
            "patches, use `gauss score`."
        )
    return fitted


def image_model(fitted: Fitted) -> FittedToPatches:
    """A model of patches that stores how its images were preprocessed."""
    if not (isinstance(fitted, FittedToPatches) and fitted.takes_images):
        raise InputError(
            "this model was not fitted to images, so it doesn't know how to preprocess one, and "
            "takes rows only. Fit it to images, or keep its patches.h5 beside it."
        )
    return fitted


def image_coder(fitted: Fitted) -> FittedToImages | FittedToPatches:
    """A model that gives the bits of an image's pixels."""
    return fitted if isinstance(fitted, FittedToImages) else image_model(fitted)


def image_restorer(fitted: Fitted) -> FittedToPatches:
    """A model of image patches that can denoise and inpaint."""
    fitted.model_as(Restorer)
    return image_model(fitted)
