"""Draw the README's picture: python docs/draw_before_after.py."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from gauss_cli import CouplingGaussianizer

x, y = make_moons(1200, noise=0.1, random_state=0)
model = CouplingGaussianizer().fit(x[:600], y[:600])
views = {"New rows, as given": x[600:], "The same rows, Gaussianized": model.transform(x[600:])}

figure = Figure(figsize=(7, 2.7), layout="constrained")
for axes, (title, rows) in zip(figure.subplots(1, 2), views.items(), strict=True):
    axes.scatter(*rows.T, s=7, c=np.array(["#0072b2", "#d55e00"])[y[600:]], linewidths=0)
    axes.set(title=title, xticks=[], yticks=[], aspect="equal", adjustable="datalim")
figure.savefig(Path(__file__).with_name("before-after.png"), dpi=110)
