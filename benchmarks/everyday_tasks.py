"""Small, serial, grouped and confounded data, whose mutual information is known.

A task takes a random generator. It returns the arguments of `mutual_information`, and the true
bits. Where there is no closed form, the truth is a Monte Carlo mean of the true log ratio.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit, logsumexp, softmax

MONTE_CARLO_ROWS = 20_000


def gaussian_bits(rho):
    return abs(np.log2(1 - rho**2) / 2)


def correlated(rng, rows, rho):
    a, b = rng.normal(size=(2, rows))
    return a, rho * a + np.sqrt(1 - rho**2) * b


def table_bits(joint):
    """The mean information of (..., A, B) joint probabilities."""
    independent = joint.sum(axis=-1, keepdims=True) * joint.sum(axis=-2, keepdims=True)
    return float(np.mean(np.sum(joint * np.log2(joint / independent), axis=(-2, -1))))


def decoder_bits(log_likelihoods, labels):
    """The information about equally likely labels, from (N, K) true log-likelihoods."""
    chosen = log_likelihoods[np.arange(len(labels)), labels]
    evidence = logsumexp(log_likelihoods, axis=1, b=1 / log_likelihoods.shape[1])
    return float(np.mean(chosen - evidence) / np.log(2))


def draw_categories(rng, probabilities):
    return (probabilities.cumsum(axis=1) < rng.random((len(probabilities), 1))).sum(axis=1)


def skewed_pair(rng, rho):
    x, y = correlated(rng, 60, rho)
    return {"x": np.exp(x), "y": y**3}, gaussian_bits(rho)


def contingency_table(rng, strength):
    joint = softmax(strength * np.eye(5, 4) + np.log([8, 4, 2, 1, 1])[:, None])
    cells = rng.choice(joint.size, 200, p=joint.ravel())
    return {"x": pd.Categorical(cells // 4), "y": pd.Categorical(cells % 4)}, table_bits(joint)


def rare_events(rng):
    return dict(zip("xy", rng.random((2, 800)) < 0.02, strict=True)), 0.0


def series(rng, denominator, rows, rho):
    x, y = lfilter([1], denominator, correlated(rng, rows + 300, rho))[:, 300:]
    return {"x": x, "y": y}, gaussian_bits(rho)


def volatile_series(rng):
    spreads = np.exp(0.25 * lfilter([1], [1, -0.97], rng.normal(size=(2, 1800)))[:, 300:])
    return dict(zip("xy", spreads * rng.normal(size=spreads.shape), strict=True)), 0.0


def drifting_neurons(rng):
    stimulus = np.cumsum(rng.random(600) < 0.04) % 2
    drift = lfilter([0.1], [1, -0.98], rng.normal(size=(900, 8)), axis=0)[300:]
    return {"x": rng.poisson(np.exp(1.5 + drift)), "y": stimulus}, 0.0


def trends(rng):
    return dict(zip("xy", (0.1 + rng.normal(size=(2, 400))).cumsum(axis=1), strict=True)), 0.0


def patients(rng, count, rho):
    who = rng.choice(count, 600, p=rng.dirichlet(np.full(count, 4)))
    x, y = np.array(correlated(rng, count, rho))[:, who] + correlated(rng, 600, rho)
    return {"x": x, "y": y, "group": who}, gaussian_bits(rho)


def treated_clinics(rng):
    clinic = rng.integers(0, 30, 600)
    outcome = rng.normal(size=30)[clinic] + rng.normal(size=600)
    return {"x": clinic % 2 == 0, "y": outcome, "group": clinic}, 0.0


def resampled(rng, rho):
    rows = rng.integers(0, 200, 700)
    x, y = correlated(rng, 200, rho)
    return {"x": x[rows], "y": y[rows]}, gaussian_bits(rho)


def spread_confounder(rng, rho, shift):
    z = rng.normal(size=(500, 2))
    x, y = shift * np.sin(2 * z[:, 1]) + np.exp(0.7 * z[:, 0]) * correlated(rng, 500, rho)
    return {"x": x, "y": y, "given": z}, gaussian_bits(rho)


def mean_confounder(rng, effect, columns, rows, rho):
    z = rng.normal(size=(rows, columns))
    x, y = effect(z) + correlated(rng, rows, rho)
    return {"x": x, "y": np.exp(y / 3), "given": z}, gaussian_bits(rho)


def confounded_series(rng, rho):
    season = np.arange(900) % 60
    arguments, bits = series(rng, [1, -0.7], 900, rho)
    shift = 3 * np.cos(season * np.pi / 30)
    return {"x": arguments["x"] + shift, "y": arguments["y"] - shift, "given": season}, bits


def treatment(rng, effect):
    def draw(rows):
        z = rng.normal(size=(rows, 3))
        propensity = expit(1.5 * z[:, 0] - z[:, 1])
        return z, propensity, rng.random(rows) < propensity, rng.normal(size=rows)

    _, propensity, treated, noise = draw(MONTE_CARLO_ROWS)
    untreated, if_treated = stats.norm.pdf(effect * treated + noise, [[0], [effect]])
    marginal = (1 - propensity) * untreated + propensity * if_treated
    bits = np.mean(np.log2(stats.norm.pdf(noise) / marginal))
    z, _, treated, noise = draw(500)
    outcome = 2 * z[:, 0] + z[:, 1] ** 2 + effect * treated + noise
    return {"x": treated, "y": outcome, "given": z}, abs(bits) * (effect != 0)


def confounded_categories(rng, size, strength):
    z = rng.normal(size=(800, 2))
    logits = np.outer(1.5 * z[:, 0] + np.abs(z[:, 1]), np.linspace(-0.6, 0.6, size) * size / 2)
    joint = softmax(logits[:, :, None] + logits[:, None] + strength * np.eye(size), axis=(1, 2))
    cells = draw_categories(rng, joint.reshape(800, -1))
    x, y = pd.Categorical(cells // size), pd.Categorical(cells % size)
    return {"x": x, "y": y, "given": z}, abs(table_bits(joint)) * (strength != 0)


def confounded_counts(rng, fraction):
    """Each count is the sum of a private Poisson count and a common one."""
    z = rng.normal(size=(600, 2))
    rates = np.exp(0.8 + 0.7 * z[:, 0] - 0.4 * z[:, 1])
    x, y = rng.poisson((1 - fraction) * rates, (2, 600)) + rng.poisson(fraction * rates)
    common = np.arange(40)[:, None]
    private = stats.poisson((1 - fraction) * rates)
    terms = stats.poisson.pmf(common, fraction * rates) * private.pmf(x - common)
    joint = np.sum(terms * private.pmf(y - common), axis=0)
    bits = np.mean(np.log2(joint / stats.poisson.pmf([x, y], rates).prod(axis=0)))
    return {"x": x, "y": y, "given": z}, abs(bits) * (fraction != 0)


def tuned_neurons(rng, neurons, stimuli, trials, gain):
    angles = np.subtract.outer(np.arange(stimuli) / stimuli, np.arange(neurons) / neurons)
    rates = 4 * np.exp(gain * np.cos(2 * np.pi * angles))
    shown = rng.integers(0, stimuli, trials + MONTE_CARLO_ROWS)
    counts = rng.poisson(rates[shown])
    bits = decoder_bits(counts @ np.log(rates.T) - rates.sum(axis=1), shown)
    return {"x": counts[:trials], "y": pd.Categorical(shown[:trials])}, abs(bits) * (gain != 0)


def three_of_thirty(rng):
    x = rng.normal(size=(400, 30))
    return {"x": x, "y": x[:, :3].sum(axis=1) + 1.5 * rng.normal(size=400)}, np.log2(7 / 3) / 2


def wide_sides(rng, rho):
    x, y = rng.normal(size=(2, 300, 8))
    x[:, 0], y[:, 0] = correlated(rng, 300, rho)
    return {"x": x @ rng.normal(size=(8, 8)), "y": y}, gaussian_bits(rho)


def small_classes(rng, spread):
    means = spread * rng.normal(size=60)
    labels = rng.integers(0, 60, 480 + MONTE_CARLO_ROWS)
    values = means[labels] + rng.normal(size=len(labels))
    bits = decoder_bits(-((values[:, None] - means) ** 2) / 2, labels)
    return {"x": pd.Categorical(labels[:480]), "y": values[:480]}, abs(bits) * (spread != 0)


def noisy_function(rng, function, rows, noise):
    x = rng.uniform(-1, 1, rows + MONTE_CARLO_ROWS)
    y = function(x) + noise * rng.normal(size=len(x))
    nats = stats.differential_entropy(y) - stats.norm(0, noise).entropy()
    return {"x": x[:rows], "y": y[:rows]}, nats / np.log(2)


def seasons(rng):
    days = pd.Series(pd.date_range("2021-03-01", periods=1095))
    means = 2 * np.cos(days.dt.day_of_year.to_numpy() * 2 * np.pi / 365)
    many = np.tile(means, 20) + rng.normal(size=20 * len(days))
    nats = stats.differential_entropy(many) - stats.norm.entropy()
    return {"x": days, "y": means + rng.normal(size=len(days))}, nats / np.log(2)


def dated_series(rng):
    arguments, _ = series(rng, [1, -0.9], 800, 0)
    return {"x": pd.Series(pd.date_range("2020-01-01", periods=800)), "y": arguments["y"]}, 0.0


OSCILLATOR = [1, -1.6, 0.95]
EFFECTS = {
    "a step": (lambda z: 3 * (z[:, 0] > 0.5), 3, 300),
    "a distance": (lambda z: 3 * np.linalg.norm(z, axis=1), 3, 600),
    "15 linear causes": (lambda z: z.sum(axis=1) / 2, 15, 300),
    "a maximum": (lambda z: 3 * z.max(axis=1), 4, 1000),
}


def _tasks(rho):
    """The tasks that have a version without information, at `rho` = 0, and one with."""
    strength = 2 * rho
    return {
        "60 skewed rows": partial(skewed_pair, rho=rho),
        "a 5×4 table": partial(contingency_table, strength=1.5 * strength),
        "AR(0.8)": partial(series, denominator=[1, -0.8], rows=500, rho=rho),
        "oscillators": partial(series, denominator=OSCILLATOR, rows=2000, rho=rho),
        "8 patients": partial(patients, count=8, rho=rho),
        "60 patients": partial(patients, count=60, rho=rho),
        "a bootstrap sample": partial(resampled, rho=rho),
        "60 small classes": partial(small_classes, spread=strength),
        "8 columns a side": partial(wide_sides, rho=1.4 * rho),
        "12 neurons, 4 stimuli": partial(
            tuned_neurons, neurons=12, stimuli=4, trials=200, gain=rho / 2
        ),
        "40 neurons, 8 stimuli": partial(
            tuned_neurons, neurons=40, stimuli=8, trials=400, gain=rho / 2
        ),
        "given a spread": partial(spread_confounder, rho=rho, shift=0),
        "given a spread and a mean": partial(spread_confounder, rho=rho, shift=2),
        **{
            f"given {name}": partial(mean_confounder, effect=f, columns=d, rows=n, rho=rho)
            for name, (f, d, n) in EFFECTS.items()
        },
        "series, given a season": partial(confounded_series, rho=rho),
        "a treatment, given 3": partial(treatment, effect=strength),
        "binary sides, given 2": partial(confounded_categories, size=2, strength=strength),
        "4 categories, given 2": partial(confounded_categories, size=4, strength=1.5 * strength),
        "counts, given 2": partial(confounded_counts, fraction=rho),
    }


INDEPENDENT = _tasks(0) | {
    "rare events": rare_events,
    "volatile series": volatile_series,
    "drifting neurons": drifting_neurons,
    "trends": trends,
    "treated clinics": treated_clinics,
    "a date and AR(0.9)": dated_series,
}
DEPENDENT = _tasks(0.5) | {
    "3 of 30 columns": three_of_thirty,
    "a parabola": partial(noisy_function, function=np.square, rows=120, noise=0.2),
    "a wave": partial(noisy_function, function=lambda x: np.sin(9 * x), rows=300, noise=0.4),
    "seasons": seasons,
}
