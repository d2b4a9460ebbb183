"""`mutual_information` against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, sparse, stats
from scipy.special import digamma, gammaln
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest

from gauss_cli import information_scores, mutual_information
from gauss_cli.core.errors import GaussWarning
from gauss_cli.methods.information.significance import q_values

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


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=100),
        lambda rng: rng.poisson(1, 100),
        lambda rng: rng.choice(list("abcde"), 100),
        lambda rng: rng.random(800) < 0.02,
    ],
)
def test_independent_columns_are_seldom_significant(draw, rng):
    p_values = [mutual_information(draw(rng), draw(rng)).p_value for _ in range(80)]
    assert np.mean(np.less_equal(p_values, 0.05)) <= 0.1


def test_a_weak_correlation_is_detected_nearly_as_by_pearsons_test(rng):
    x, y = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], 100).T
    assert 0.3 < mutual_information(x, y).p_value / stats.pearsonr(x, y).pvalue < 5


def test_q_values_match_scipy(rng):
    p_values = np.r_[rng.random(30) ** 3, 1, 1]
    assert q_values(p_values) == pytest.approx(stats.false_discovery_control(p_values))


def test_intervals_cover_the_truth_on_few_rows(rng):
    pairs = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], (50, 200))
    truth = -np.log2(1 - 0.6**2) / 2
    found = [mutual_information(*pair.T) for pair in pairs]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.88
    assert np.mean([each.bits for each in found]) == pytest.approx(truth, abs=0.03)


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
        (pd.Categorical(np.arange(100) // 2), "too few for the 50 categories"),
        (np.full(100, np.nan), "only missing values"),
        ([f"row {number}" for number in range(100)], "is an id"),
        (np.r_[np.inf, np.arange(99)], "inf"),
    ],
)
def test_refusals_name_their_cause(x, cause, rng):
    with pytest.raises(ValueError, match=cause):
        mutual_information(x, rng.normal(size=100))


def test_a_population_code_in_few_trials(rng):
    side = rng.integers(0, 2, 200)
    counts = rng.normal(size=(200, 20)) + 0.8 * side[:, None]
    distance = 0.8 * np.sqrt(20)
    evidence = stats.norm(distance**2 / 2, distance)
    bits = 1 - evidence.expect(lambda e: np.logaddexp(0, -e)) / np.log(2)
    found = mutual_information(counts, side)
    assert found.bits == pytest.approx(bits, abs=0.15)
    assert found.low < bits < found.high <= 1


def test_an_interaction_of_two_among_ten_columns(rng):
    x = rng.normal(size=(2000, 10))
    y = (x[:, 3] * x[:, 7] > 0) ^ (rng.random(2000) < 0.1)
    assert mutual_information(x, y).bits == pytest.approx(
        1 - stats.entropy([0.1, 0.9], base=2), abs=0.1
    )


def test_many_small_categories(rng):
    means = rng.normal(size=150)
    labels = rng.integers(0, 150, 1500)
    values = means[labels] + rng.normal(size=1500)
    marginal = stats.norm.pdf(values[:, None], means).mean(axis=1)
    bits = np.mean(np.log2(stats.norm.pdf(values, means[labels]) / marginal))
    assert mutual_information(pd.Categorical(labels), values).bits == pytest.approx(bits, abs=0.08)


def test_sparse_categories_get_no_tight_interval_around_zero(rng):
    x, y = (pd.Categorical(codes) for codes in rng.integers(0, 200, (2, 1000)))
    found = mutual_information(x, y)
    assert (found.bits, found.low) == (0, 0)
    assert found.high > 5
    x = pd.Categorical(np.arange(8000) % 1001)
    with pytest.raises(ValueError, match="1,001 categories"):
        mutual_information(x, x)


def test_a_dates_weekday_is_used(rng):
    days = pd.Series(pd.date_range("2023-05-01", periods=420))
    found = mutual_information(days, 10 * (days.dt.day_of_week == 6) + rng.normal(size=420))
    assert found.bits == pytest.approx(stats.entropy([1, 6], base=2), abs=0.15)


def test_a_ring_of_few_points(rng):
    angles = rng.uniform(0, 2 * np.pi, (10, 150))
    rings = np.stack([np.cos(angles), np.sin(angles)], 1) + rng.normal(0, 0.1, (10, 2, 150))
    many = np.cos(rng.uniform(0, np.pi, 100_000)) + rng.normal(0, 0.1, 100_000)
    joint_entropy = np.log(2 * np.pi) + stats.norm(0, 0.1).entropy()
    bits = (2 * stats.differential_entropy(many) - joint_entropy) / np.log(2)
    estimates = [mutual_information(*ring).bits for ring in rings]
    assert np.mean(estimates) == pytest.approx(bits, abs=0.15)


def test_the_interval_stays_below_a_binary_columns_entropy():
    answers = np.arange(40) % 4 == 0
    assert mutual_information(answers, 3 * answers).high <= 1


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_matrix])
def test_select_k_best_ranks_by_information(container, rng):
    X = np.c_[rng.normal(size=(300, 4)), np.ones(300)]
    selector = SelectKBest(information_scores, k=2)
    selector.fit(container(X), X[:, 1] ** 2 + X[:, 3] + 0.5 * rng.normal(size=300))
    assert selector.get_support(indices=True).tolist() == [1, 3]
    assert (selector.pvalues_ < 0.001).tolist() == [False, True, False, True, False]


def test_a_table_that_is_sorted_by_class_keeps_its_estimate(rng):
    X, y = load_iris(return_X_y=True)
    shuffled = rng.permutation(150)
    for a, b in [(X[:, 2], y), (X[:, 0], X[:, 3])]:
        found = mutual_information(a, b)
        assert found.independent_rows == 150
        assert found.bits == pytest.approx(
            mutual_information(a[shuffled], b[shuffled]).bits, abs=0.2
        )


def test_a_function_on_a_grid_is_not_a_time_series():
    grid = np.linspace(-3, 3, 300)
    assert mutual_information(grid, grid**2).low > 2
