"""How well an image's map finds a texture that was pasted into a scene."""

import numpy as np
import skimage.data
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.metrics import roc_auc_score

from benchmarks.measure import DATA, GAUSS, cost_of, run, show
from gauss_cli.images.options import ImageLayout
from gauss_cli.images.reading import read_image

SIDE = 256
PASTED = slice(96, 160)
PATCH = 8


def pasted_textures() -> None:
    """The AUC of cICA's plain map and of that by contrast, on van Hateren scenes it never saw."""
    paths = sorted(DATA.glob("vanhateren/*.iml"))
    images = {
        "paths": list(map(str, paths[:4])),
        "crop": SIDE,
        "intensity": "log",
        "dither": "gaps",
    }
    run(
        "maps",
        experiment="patches",
        holdout="none",
        images=images,
        patches={"size": PATCH},
        models=["cICA"],
    )
    is_pasted = np.zeros((SIDE, SIDE))
    is_pasted[PASTED, PASTED] = 1
    fractions = sliding_window_view(is_pasted, (PATCH, PATCH)).mean(axis=(2, 3))
    is_whole = fractions % 1 == 0
    areas = []
    for name in ("grass", "gravel", "brick"):
        texture = np.log(getattr(skimage.data, name)()[PASTED, PASTED] + 1.0)
        for path in paths[4:]:
            scene = np.log(read_image(path, ImageLayout())[0][384:640, 640:896, 0] + 1.0)
            gain = _usual_contrast(scene) / _usual_contrast(texture)
            scene[PASTED, PASTED] = scene[PASTED, PASTED].mean() + gain * (texture - texture.mean())
            np.save("scene.npy", np.exp(scene))
            for flags in ([], ["--by-contrast"]):
                cost_of(
                    *GAUSS,
                    "score",
                    "results/maps/split-000/fit-lp.h5",
                    "scene.npy",
                    "map.npy",
                    "--image",
                    *flags,
                )
                areas.append(roc_auc_score(fractions[is_whole], -np.load("map.npy")[is_whole]))
        show(
            name,
            "plain {:.3f}  by contrast {:.3f}".format(
                *np.reshape(areas[-8:], (-1, 2)).mean(axis=0)
            ),
        )
    show(
        "mean", "plain {:.3f}  by contrast {:.3f}".format(*np.reshape(areas, (-1, 2)).mean(axis=0))
    )


def _usual_contrast(image: np.ndarray) -> float:
    return float(np.median(sliding_window_view(image, (PATCH, PATCH)).std(axis=(2, 3))))
