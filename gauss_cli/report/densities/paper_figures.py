"""Figures 2 and 3 of Sinz & Bethge (2008)."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from gauss_cli.config.experiments import ModelsConfig
from gauss_cli.core.numerics import Array
from gauss_cli.methods.bases.options import Basis
from gauss_cli.methods.lp.distributions import log_norm
from gauss_cli.methods.lp.spec import PAPER_MODELS, REFERENCE_MODEL
from gauss_cli.report.content import Picture
from gauss_cli.report.drawing import MARKERS, colour_of, picture, short
from gauss_cli.report.results import Results

LINE_STYLES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]
RADIUS_BINS = 50
SHOWN_QUANTILE = 0.995


def loss_against_p(results: Results, config: ModelsConfig) -> Picture:
    """Figure 2: the models' losses over the grid of p, and as bars at the best p."""
    files = results.files("sweep-p")
    grid = files[0].read("p")
    sweeps = [file.read("losses") for file in files]
    scores = [file.read("scores") for file in results.files("fit-lp")]
    figure = Figure((8.6, 4.0), layout="constrained")
    curves, bars = figure.subplots(1, 2, sharey=True, width_ratios=(3, 1.3))
    asked = {config.spec(name).basis for name in config.models if name not in config.custom}
    specs = config.known_models()
    names = [name for name in PAPER_MODELS if not asked or specs[name].basis in asked]
    names += [name for basis in config.given_bases for name in (basis, f"c{basis}")]
    bases = [*Basis, *config.given_bases]
    for name in names:
        basis = specs[name].basis
        colour = colour_of(name)
        losses = np.array([sweep[name] for sweep in sweeps])
        mean = losses.mean(axis=0)
        half = _sd(losses) / 2
        look = {"linestyle": "--", "fillstyle": "none"} if name == basis else {}
        marker = MARKERS[bases.index(basis) % len(MARKERS)]
        curves.plot(
            grid,
            mean,
            color=colour,
            marker=marker,
            markersize=3,
            linewidth=0.8,
            label=short(name),
            **look,
        )
        curves.fill_between(grid, mean - half, mean + half, color=colour, linewidth=0, alpha=0.3)
        # A model that wasn't asked for has no fit, so the grid's best stands in.
        best = (
            np.array([split_scores[name]["test"] for split_scores in scores])
            if name in scores[0]
            else losses.min(axis=1)
        )
        curves.hlines(best.mean(), grid[0], grid[-1], color=colour, linewidth=0.5, linestyle=":")
        bars.bar(short(name), best.mean(), yerr=_sd(best), color=colour, capsize=2)
    lowest, highest = (f([line.get_ydata() for line in curves.lines]) for f in (np.min, np.max))
    curves.set(
        xlabel="p",
        ylabel="Test ALL (bits per component)",
        ylim=(lowest - 0.15 * (highest - lowest), highest + 0.03 * (highest - lowest)),
    )
    bars.set(title="At the best p")
    bars.tick_params(axis="x", rotation=90)
    figure.legend(loc="outside right center", handlelength=3)
    caption = (
        f"Mean test loss over {results.extent}, as in Figure 2 of Sinz & Bethge. The band around "
        "a line is one sd over splits wide. Dashed lines are the factorial models, and solid "
        "ones have contrast gain control. At p = 2 the models are spherical, so all white bases "
        "coincide. Dotted lines mark the bars' heights."
    )
    return picture("sweep", "Loss against p", caption, figure)


def _sd(values: Array) -> Array:
    return values.std(axis=0, ddof=int(len(values) > 1))


def radial_map(gains: dict[str, Any], models: dict[str, Any], rows: Array, split: int) -> Picture:
    """Figure 3: one model's radial map between its two radial distributions, and all gains."""
    name = REFERENCE_MODEL if REFERENCE_MODEL in gains else next(iter(gains))
    radial = models[name].density
    colour = colour_of(name)
    log_r = log_norm(models[name].filters.split(rows)[1], radial.p)
    before = np.exp(log_r)
    after = np.exp(log_r + radial.log_gain(log_r))
    r = np.linspace(0, np.quantile(before, SHOWN_QUANTILE), 400)[1:]
    mapped = r * np.exp(radial.log_gain(np.log(r)))
    density = np.exp(radial.source.mixture.distribution.log_density(np.log(r))) / r

    figure = Figure((6.9, 5.2), layout="constrained")
    sizes: dict[str, Any] = {"width_ratios": (1, 4), "height_ratios": (4, 1)}
    (left, main), (corner, below) = figure.subplots(2, 2, sharex="col", sharey="row", **sizes)
    corner.set_axis_off()
    main.plot(r, mapped, color=colour)
    main.set(
        title=f"The radial map of {name}, at p = {radial.p:.2f}",
        xlim=(0, r[-1]),
        ylim=(0, 1.1 * mapped[-1]),
    )
    bars: dict[str, Any] = {"density": True, "color": "0.75"}
    below.hist(before, np.linspace(0, r[-1], RADIUS_BINS), **bars)
    below.plot(r, density, color=colour)
    below.set(xlabel="Radius r: the p-norm of the whitened responses", yticks=[])
    left.hist(after, RADIUS_BINS // 2, orientation="horizontal", **bars)
    left.plot(density / np.gradient(mapped, r).clip(1e-12), mapped, color=colour)
    left.set(ylabel="Radius after gain control", xticks=[])
    left.invert_xaxis()
    _draw_gains(main.inset_axes((0.38, 0.13, 0.4, 0.42)), gains)
    caption = (
        f"Split {split}, as in Figure 3 of Sinz & Bethge. The curve takes the radii below it to "
        "those of the p-generalized Normal on its left. Bars are real patches, and lines the "
        "model. The inset has each model's gain, the factor by which it scales a patch, over 99.8% "
        "of its training radii. A straight line there is a power law."
    )
    return picture("gain", "The radial map and its gain", caption, figure)


def _draw_gains(axes: Any, gains: dict[str, Any]) -> None:
    for look, (name, gain) in enumerate(gains.items()):
        style = {"color": colour_of(name), "linestyle": LINE_STYLES[look % len(LINE_STYLES)]}
        label = f"{short(name)}\nκ = {gain['kappa']:.2f}"
        axes.loglog(np.exp(gain["log_r"]), np.exp(gain["log_gain"]), label=label, **style)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(axis.get_view_interval())) < 2.5 else (1,))
        )
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    axes.tick_params(labelsize=7)
    axes.set_xlabel("Radius r", fontsize=8, labelpad=1)
    axes.set_ylabel("Gain", fontsize=8, labelpad=1)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), fontsize=7)
