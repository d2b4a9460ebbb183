"""`mutual_information` against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from scipy.special import digamma, gammaln

from gauss_cli import mutual_information
from gauss_cli.core.errors import GaussWarning

ROWS = 10_000


def assert_near(found, bits, tolerance=0.04):
    """The tolerances are about three standard errors."""
    assert found.bits == pytest.approx(bits, abs=tolerance)
    assert found.low <= found.bits <= found.high
    assert found.high - found.low < 4 * tolerance


def gaussian_bits(covariance, x, y, given=()):
    def log_det(columns):
        return np.linalg.slogdet(covariance[np.ix_(columns, columns)]).logabsdet

    whole = log_det([*x, *y, *given]) + (log_det(given) if given else 0)
    return (log_det([*x, *given]) + log_det([*y, *given]) - whole) / (2 * np.log(2))


@pytest.mark.parametrize(
    ("x", "y", "given"),
    [([0], [1], []), ([0, 1, 2], [3, 4], []), ([0], [1], [2]), ([0, 5], [1, 2], [3, 4])],
)
def test_gaussians(x, y, given, rng):
    mixing = rng.normal(size=(6, 8))
    rows = rng.normal(size=(ROWS, 8)) @ mixing.T
    found = mutual_information(rows[:, x], rows[:, y], rows[:, given] if given else None)
    assert_near(found, gaussian_bits(mixing @ mixing.T, x, y, given), 0.05)


@pytest.mark.parametrize(("size", "nu"), [(1, 1), (2, 3), (3, 2)])
def test_students_t_without_any_correlation(size, nu, rng):
    def part(k):
        return gammaln(k / 2) - k / 2 * digamma(k / 2)

    rows = rng.normal(size=(ROWS, 2 * size)) / np.sqrt(rng.chisquare(nu, (ROWS, 1)))
    nats = part(nu) + part(nu + 2 * size) - 2 * part(nu + size)
    assert_near(mutual_information(rows[:, :size], rows[:, size:]), nats / np.log(2))


@pytest.mark.parametrize("values", [[0, 1], [False, True], ["no", "yes"]])
def test_a_noisy_binary_channel(values, rng):
    sent = rng.integers(0, 2, ROWS)
    received = sent ^ (rng.random(ROWS) < 0.1)
    found = mutual_information(np.take(values, sent), np.take(values, received))
    assert_near(found, 1 - stats.entropy([0.1, 0.9], base=2))


def test_a_label_with_gaussian_classes(rng):
    means = np.array([0, 5, 2])
    labels = rng.integers(0, 3, ROWS)
    features = np.c_[means[labels] + rng.normal(size=ROWS), rng.normal(size=ROWS)]

    def integrand(x):
        density = stats.norm.pdf(x, means).mean()
        return -density * np.log(density)

    nats = integrate.quad(integrand, -10, 15)[0] - stats.norm.entropy()
    found = mutual_information(np.take(["ash", "elm", "oak"], labels), features @ [[1, 2], [1, -1]])
    assert_near(found, nats / np.log(2))


@pytest.mark.parametrize("link", [np.positive, np.square, np.sign])
def test_a_markov_chain_has_no_information_given_its_middle_variable(link, rng):
    middle = rng.normal(size=ROWS)
    first, last = link(middle) + 0.5 * rng.normal(size=(2, ROWS))
    assert mutual_information(first, last).low > 0.3
    found = mutual_information(first, last, given=middle)
    assert found.low == 0
    assert found.bits < 0.01


def test_dependence_that_appears_only_given_a_third_column(rng):
    a, b = rng.integers(0, 2, (2, ROWS))
    assert mutual_information(a, b).low == 0
    assert_near(mutual_information(a, b, given=a ^ b), 1, 0.01)


def test_a_high_frequency_sine_is_detected(rng):
    x = rng.normal(size=ROWS)
    y = np.sin(5 * x) + 0.3 * rng.normal(size=ROWS)
    nats = stats.differential_entropy(y) - stats.norm(0, 0.3).entropy()
    assert_near(mutual_information(x, y), nats / np.log(2), 0.08)


def test_monotone_maps_and_the_order_of_columns_change_nothing(rng):
    x = rng.normal(size=(1000, 2))
    y = (x.prod(axis=1) + rng.normal(size=1000)).round(1)
    found = mutual_information(x, y)
    assert found.low > 0
    assert mutual_information(np.exp(x), -(y**3)) == found
    assert mutual_information(y, -x[:, ::-1]) == found


@pytest.mark.parametrize(("rows", "draws"), [(200, 60), (ROWS, 20)])
@pytest.mark.parametrize("decimals", [0, 12])
def test_independent_columns_seldom_exclude_zero(rows, draws, decimals, rng):
    pairs = rng.normal(size=(draws, 2, rows)).round(decimals)
    assert np.mean([mutual_information(x, y).low > 0 for x, y in pairs]) <= 0.05


def test_intervals_cover_the_truth_on_few_rows(rng):
    pairs = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (50, 200))
    truth = -np.log2(1 - 0.6**2) / 2
    found = [mutual_information(*pair.T) for pair in pairs]
    assert np.mean([own.low <= truth <= own.high for own in found]) >= 0.88
    assert np.mean([own.bits for own in found]) == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize("function", [np.positive, np.square, lambda x: np.sin(3 * x)])
def test_a_deterministic_function_has_an_unbounded_interval(function, rng):
    x, *others = rng.normal(size=(3, 3000))
    alone = mutual_information(x, function(x))
    assert alone.low > 4
    assert alone.high == np.inf
    assert mutual_information(np.c_[x, others[0]], np.c_[function(x), others[1]]).high == np.inf


@pytest.mark.parametrize(("count", "kind"), [(3, "int64"), (30, "int64"), (300, "category")])
def test_a_copy_of_a_discrete_column_gives_its_entropy(count, kind, rng):
    values = pd.Series(rng.integers(0, count, ROWS), dtype=kind)
    found = mutual_information(values, values)
    assert found.low <= np.log2(count) <= found.high < found.low + 0.2


def test_a_constant_or_a_copy_of_the_condition_gives_zero_bits(rng):
    x, y = rng.normal(size=(2, 100))
    assert mutual_information(x, np.ones(100)).high == 0
    assert mutual_information(x, x + y, given=np.exp(x)).high == 0


def test_rows_are_matched_by_position_and_missing_values_dropped(rng):
    x, y = rng.normal(size=(2, 300)).cumsum(axis=0)
    backwards = pd.Series(y, index=np.arange(300)[::-1])
    assert mutual_information(pd.DataFrame({"x": x}), backwards) == mutual_information(x, y)
    x[:50] = np.nan
    with pytest.warns(GaussWarning, match="50 of 300 rows have a missing value"):
        assert mutual_information(x, y).rows == 250


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.ones(99), "numbers of rows differ"),
        (np.ones((100, 2, 2)), "must be"),
        (np.eye(100)[:, :40], "100 complete rows are too few"),
        ([f"row {number}" for number in range(100)], "is an id"),
        (np.r_[np.inf, np.arange(99)], "inf"),
    ],
)
def test_refusals_name_their_cause(x, cause, rng):
    with pytest.raises(ValueError, match=cause):
        mutual_information(x, rng.normal(size=100))
