"""`bases:` gives a researcher's own filters their rows, and DCT and PCA are built in."""

from pathlib import Path

import numpy as np
import pytest
from scipy.fft import dctn
from scipy.linalg import fractional_matrix_power
from sklearn.decomposition import PCA

import gauss_cli
from gauss_cli.storage import store
from tests.helpers import PATCHES, gauss, refusal, rewritten, snapshot, table

pytestmark = pytest.mark.usefixtures("finished")
OWN = ["--set", "bases={mine: W.npy}", "--set", "splits=1", "--out", "o"]
FIRST = Path("results/patches/split-000")


AS_GIVEN = ["--set", "bases={mine: {path: W.npy, whiten: false}}", *OWN[2:]]


def losses(*models, flags=OWN):
    gauss("run", PATCHES, *flags, "--set", f"models=[{', '.join(models)}]")
    return table("o", "all").set_index("model")[["p", "all", "nats", "redundancy"]]


def test_user_supplied_ica_filters_reproduce_the_ica_results(rng):
    filters = store.read(FIRST / "whiten.h5", "bases/ICA/matrix")
    # Neither the filters' lengths, their order nor a constant filter may matter.
    shuffled = rng.permutation(filters) * rng.uniform(0.1, 10, (8, 1))
    np.save("W.npy", np.vstack([shuffled, np.ones(9)]).reshape(9, 3, 3))
    rows = losses("ICA", "cICA")
    np.testing.assert_allclose(rows.loc[["mine", "cmine"]], rows.loc[["ICA", "cICA"]], atol=1e-4)
    curves = store.read(Path("o/split-000/sweep-p.h5"), "losses")
    np.testing.assert_allclose(curves["cmine"], curves["cICA"], atol=1e-4)


def test_dct_matches_scipy():
    impulses = np.eye(9).reshape(9, 3, 3)
    np.save("W.npy", dctn(impulses, axes=(1, 2), norm="ortho").reshape(9, 9).T)
    rows = losses("DCT", "cDCT", flags=AS_GIVEN)
    np.testing.assert_allclose(rows.loc[["mine", "cmine"]], rows.loc[["DCT", "cDCT"]], atol=1e-4)


def test_pca_matches_scikit_learn():
    patches = store.read(FIRST / "patches.h5", "train").astype(float)
    np.save("W.npy", PCA(8).fit(patches - patches.mean(axis=1, keepdims=True)).components_)
    rows = losses("PCA", "cPCA")
    np.testing.assert_allclose(rows.loc[["mine", "cmine"]], rows.loc[["PCA", "cPCA"]], atol=1e-3)


def test_the_loss_of_non_whitening_filters_includes_their_determinant(rng):
    """A factorial Gaussian on correlated responses loses −½ log det R against the full one."""
    filters = rng.normal(size=(8, 9))
    filters -= filters.mean(axis=1, keepdims=True)
    np.save("W.npy", filters)
    gauss("run", PATCHES, *AS_GIVEN, "--set", "models=[SYM, mine]", "--set", "sweep.p=[2]")
    responses = store.read(FIRST / "patches.h5", "train") @ filters.T
    expected = -np.linalg.slogdet(np.corrcoef(responses.T)).logabsdet / (2 * 8 * np.log(2))
    curves = store.read(Path("o/split-000/sweep-p.h5"), "losses")
    assert curves["mine"] - curves["SYM"] == pytest.approx(expected, abs=0.05)


def test_filters_are_whitened_by_default_and_a_change_of_that_refits_them(rng):
    np.save("W.npy", rng.normal(size=(8, 9)))
    losses("SYM", flags=AS_GIVEN)
    given = gauss_cli.load("o/split-000/fit-lp.h5", "mine").filters_.reshape(8, 9)
    losses("SYM")
    whitened = gauss_cli.load("o/split-000/fit-lp.h5", "mine").filters_.reshape(8, 9)
    patches = store.read(FIRST / "patches.h5", "train").astype(float)
    expected = fractional_matrix_power(np.corrcoef(given @ patches.T), -0.5) @ given
    np.testing.assert_allclose(whitened, expected, atol=1e-3)


def test_a_changed_filter_file_refits_only_its_models(rng):
    np.save("W.npy", rng.normal(size=(8, 9)))
    first = losses("cICA")
    before = snapshot("o")
    np.save("W.npy", rng.normal(size=(8, 9)))
    second = losses("cICA")
    assert rewritten(before, "o") == {"split-000/fit-lp.h5", "split-000/sweep-p.h5"}
    assert second.loc["cICA"].equals(first.loc["cICA"])
    assert second.at["cmine", "all"] != first.at["cmine", "all"]


@pytest.mark.parametrize(
    ("filters", "cause"),
    [
        (np.eye(16), "a patch has 9 values"),
        (np.eye(9)[:, :8], "Is it transposed?"),
        (np.eye(9)[:5], "have rank 5"),
        (np.eye(9)[[0, 1, 2, 3, 4, 5, 6, 6]], "have rank 7"),
        (np.vstack([np.eye(9), np.tri(9)[:3]]), "overcomplete"),
        (np.where(np.eye(9), np.nan, 1)[:8], "W.npy"),
    ],
)
def test_a_matrix_that_is_no_basis_is_refused_before_any_work(filters, cause):
    np.save("W.npy", filters)
    assert cause in refusal("run", PATCHES, *OWN)
    assert not Path("o").exists()


def test_run_returns_the_tables_and_a_loaded_model_has_its_filters():
    tables = gauss_cli.run(PATCHES, "o", splits=1, models=["ICA", "cICA"], sweep={"p": []})
    assert tables["all"].equals(table("o", "all"))
    model = gauss_cli.load("o/split-000/fit-lp.h5", "cICA")
    stored = store.read(Path("o/split-000/whiten.h5"), "bases/ICA/matrix")
    np.testing.assert_allclose(model.filters_, stored.reshape(8, 3, 3))
    assert model.p_ == pytest.approx(tables["all"].set_index("model").at["cICA", "p"])
    assert model.kappa_ == pytest.approx(tables["gain"].set_index("model").at["cICA", "kappa"], 0.1)
    assert gauss_cli.load("o/split-000/fit-lp.h5", "ICA").kappa_ == 0
