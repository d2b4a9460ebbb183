import numpy as np
import pytest
from scipy import stats

from gauss_cli.core.errors import GaussWarning, InputError
from gauss_cli.core.models.whitening import fit_whitening
from gauss_cli.methods import registry
from gauss_cli.methods.bases.ica import (
    basis_named,
    even_mixing,
    fit_ica,
    hadamard,
    warn_without_hadamard,
)
from gauss_cli.methods.bases.options import Basis, IcaOptions
from gauss_cli.methods.bases.patch_model import Sample, WhitenedRows
from gauss_cli.methods.bases.rotation import cayley, rotation_objective, sum_of_powers
from gauss_cli.methods.lp.distributions import LpSpherical
from gauss_cli.methods.lp.filters import radial_cost
from gauss_cli.methods.lp.spec import FilterOptions, LpOptions
from tests.methods.test_lp import MIXTURE


def mixed_sources(rng, n=8, rows=20_000):
    mixing = rng.normal(size=(n, n))
    return (rng.laplace(size=(rows, n)) @ mixing.T).astype("f4"), mixing


def assert_unmixes(filters, mixing, least=0.99):
    product = filters @ mixing
    fractions = product**2 / (product**2).sum(axis=1, keepdims=True)
    assert fractions.max(axis=1).min() > least
    assert len(set(fractions.argmax(axis=1))) == len(mixing)


def fit(name, rows, basis, rng, p=None):
    entry = registry.MODELS[name]
    groups = {"lp": LpOptions(p=p), "filters": FilterOptions()}
    options = [groups[section] for section in entry.options]
    return entry.load_function()(WhitenedRows(Sample(rows), basis), rng, *options).model


@pytest.mark.parametrize("remove_dc", [True, False])
def test_whitening_has_unit_covariance_and_conserves_volume(remove_dc, rng):
    rows, _ = mixed_sources(rng)
    whitening = fit_whitening(rows, int(remove_dc))
    dc, y = whitening.split(rows)
    assert np.cov(y.T, ddof=0) == pytest.approx(np.eye(8 - remove_dc), abs=1e-9)
    gains = np.linalg.svd(whitening.matrix, compute_uv=False) / np.exp(whitening.log_scale)
    assert gains.prod() == pytest.approx(1)
    assert whitening.join(dc, y) == pytest.approx(rows, abs=1e-9)
    assert (np.abs(whitening.matrix.sum(axis=1)).max() < 1e-9) == remove_dc


def test_rows_without_their_means_need_dc_removal(rng):
    rows, _ = mixed_sources(rng)
    centred = rows - rows.mean(axis=1, keepdims=True)
    assert fit_whitening(centred, 1).matrix == pytest.approx(
        fit_whitening(rows, 1).matrix, abs=1e-3
    )
    with pytest.raises(InputError, match=r"rank-deficient.*own mean removed"):
        fit_whitening(centred, 0)


def test_too_few_rows_and_repeated_columns_are_refused(rng):
    with pytest.raises(InputError, match="more training rows than dimensions"):
        fit_whitening(rng.normal(size=(5, 9)), 1)
    with pytest.raises(InputError, match=r"rank-deficient.*duplicated"):
        fit_whitening(rng.normal(size=(500, 4))[:, [0, 1, 2, 3, 3]], 1)


@pytest.mark.parametrize("start", ["SYM", "fastica"])
def test_ica_unmixes_known_sources_in_few_iterations(start, rng):
    rows, mixing = mixed_sources(rng)
    whitening = fit_whitening(rows, 0)
    ica = fit_ica(whitening.responses(rows), IcaOptions(start=start), rng)
    assert_unmixes(ica.point @ whitening.matrix, mixing)
    assert ica.point @ ica.point.T == pytest.approx(np.eye(8), abs=1e-9)
    assert ica.iterations <= 15


@pytest.mark.parametrize("heavy", [0, 2])
def test_ica_unmixes_sources_with_light_tails_too(heavy, rng):
    sources = np.hstack([rng.uniform(size=(5000, 4)), rng.laplace(size=(5000, heavy))])
    rows = (sources @ rng.normal(size=(4 + heavy, 4 + heavy))).astype("f4")
    whitening = fit_whitening(rows, 0)
    y = whitening.responses(rows)
    found = y @ fit_ica(y, IcaOptions(), rng).point.T
    correlations = np.corrcoef(sources.T, found.T)[: 4 + heavy, 4 + heavy :]
    assert np.abs(correlations).max(axis=1).min() > 0.99


def test_ica_warns_at_its_iteration_limit(rng):
    rows = rng.laplace(size=(500, 20)).astype("f4")
    with pytest.warns(GaussWarning, match=r"limit of 1 iterations.*1\.0e-12 was asked for"):
        fit_ica(rows, IcaOptions(max_iterations=1, tolerance=1e-12), rng)


@pytest.mark.parametrize("cost", [sum_of_powers, radial_cost(LpSpherical(5, 0.9, MIXTURE))])
def test_rotation_gradient_matches_finite_differences(cost, rng):
    rows = (rng.laplace(size=(600, 5)) * [1, 2, 3, 4, 5]).astype("f4")
    objective = rotation_objective(rows, 0.9, 0.1, cost)
    rotation = stats.ortho_group.rvs(5, random_state=rng)
    _, gradient = objective(rotation)
    for noise in rng.normal(size=(3, 5, 5)):
        step = 0.002 * (noise - noise.T)
        change = objective(cayley(rotation, step))[0] - objective(cayley(rotation, -step))[0]
        scale = 1e-3 * np.linalg.norm(gradient) * np.linalg.norm(step)
        assert np.vdot(gradient, step) == pytest.approx(change / 2, abs=scale)


@pytest.mark.parametrize("size", range(3, 32, 2))
def test_every_odd_patch_size_has_a_hadamard_matrix(size):
    n = size**2 - 1
    matrix = hadamard(n)
    assert (np.abs(matrix) == 1).all()
    assert (matrix @ matrix.T == n * np.eye(n)).all()


def test_other_sizes_mix_with_the_dct_and_say_so():
    with pytest.warns(GaussWarning, match="DCT-II"):
        warn_without_hadamard("HAD", 15)
    matrix = even_mixing(15)
    assert matrix @ matrix.T == pytest.approx(np.eye(15))


def loss(model, rows):
    return -model.log_density_of_responses(Sample(rows)).mean() / rows.shape[1] / np.log(2)


@pytest.mark.parametrize("prefix", ["", "c"])
def test_bases_coincide_at_p_2_and_only_there(prefix, rng):
    rows, _ = mixed_sources(rng, rows=5000)
    whitening = fit_whitening(rows, 0)
    rotation = fit_ica(whitening.responses(rows), IcaOptions(), rng).point

    def losses(p):
        bases = {name: basis_named(name, whitening, rotation) for name in Basis}
        return [
            loss(fit(prefix + name, rows, basis, rng, p), rows) for name, basis in bases.items()
        ]

    assert np.ptp(losses(2)) < 1e-5
    assert np.ptp(losses(1)) > 0.05


def test_optimised_filters_find_the_axes_of_an_l1_spherical_law(rng):
    mixing = stats.ortho_group.rvs(6, random_state=rng)
    rows = (rng.laplace(size=(8000, 6)) * rng.lognormal(0, 0.5, (8000, 1)) @ mixing.T).astype("f4")
    symmetric = fit_whitening(rows, 0)
    ica = symmetric.rotated(fit_ica(symmetric.responses(rows), IcaOptions(), rng).point)
    optimised = fit("cOPT", rows, ica, rng)
    from_random = fit("cOPT-random", rows, symmetric, rng)
    assert loss(optimised, rows) <= loss(fit("cICA", rows, ica, rng), rows) + 1e-6
    assert loss(from_random, rows) == pytest.approx(loss(optimised, rows), abs=0.005)
    assert_unmixes(from_random.filters.matrix, mixing)
