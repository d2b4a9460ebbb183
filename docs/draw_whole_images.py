"""Draw docs/whole-images.png: python docs/draw_whole_images.py. It takes about two minutes.

The pictures are scikit-image's, and are in the public domain or under CC0.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import skimage.data
from PIL import Image

import gauss_cli

TARGET = Path(__file__).with_name("whole-images.png")
TRAINING = ("camera", "chelsea", "coffee", "rocket", "coins")
SIDE = 256


def grey(name: str) -> np.ndarray:
    """One of scikit-image's pictures, in 8 bits of grey."""
    return np.array(Image.fromarray(getattr(skimage.data, name)()).convert("L"))


if __name__ == "__main__":
    figure, panels = plt.subplots(2, 3, figsize=(8.1, 5.9), layout="constrained")
    photograph = grey("astronaut")[20 : 20 + SIDE, 100 : 100 + SIDE]
    z = gauss_cli.fit(list(map(grey, TRAINING)), "pixelwise").transform(photograph)
    pictures = {"An unseen photograph": photograph, "Gaussianized": 128 + 42 * z}
    for name in ("grass", "gravel"):
        texture = grey(name)
        sample = gauss_cli.fit([texture], "pixelwise").sample((SIDE, SIDE), random_state=0)
        print(f"{name}: sd {texture.std():.1f}, and {sample.std():.1f} in the sample")
        pictures |= {name.capitalize(): texture[:SIDE, :SIDE], f"Sampled {name}": sample}
    for panel, (title, picture) in zip(panels.T.ravel(), pictures.items(), strict=True):
        panel.imshow(picture, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
        panel.set_title(title, size=10)
        panel.set_axis_off()
    figure.canvas.draw()
    Image.fromarray(np.asarray(figure.canvas.buffer_rgba())).convert("L").save(
        TARGET, optimize=True
    )
