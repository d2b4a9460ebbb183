"""Users' own scikit-learn estimators beside ours."""

import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from gauss_cli.core.models.patch_shape import ac_basis
from gauss_cli.storage import store
from tests.helpers import PATCHES, TABLES, gauss, refusal, table

pytestmark = pytest.mark.usefixtures("finished")
OWN_MODULE = """
from sklearn.mixture import GaussianMixture
class Mine(GaussianMixture):
    pass
"""


def with_custom(estimator, key="models", others="Gaussian"):
    return ["--set", f"custom.mine.estimator={estimator}", "--set", f"{key}=[{others}, mine]"]


def test_one_mixture_component_is_the_gaussian():
    gauss("run", PATCHES, *with_custom("sklearn.mixture:GaussianMixture"), "--out", "o")
    found = table("o", "all").set_index("model")
    expected = []
    for path in Path("o").glob("*/patches.h5"):
        train, test = (store.read(path, part) @ ac_basis(9) for part in ("train", "test"))
        gaussian = stats.multivariate_normal(train.mean(axis=0), np.cov(train.T, ddof=0))
        expected.append(gaussian.logpdf(test).mean())
    assert found["nats"]["Gaussian"] == pytest.approx(np.mean(expected), abs=1e-4)
    assert found["nats"]["mine"] == pytest.approx(found["nats"]["Gaussian"], abs=0.01)
    assert found["train_all"]["mine"] == pytest.approx(stats.norm.entropy() / np.log(2), abs=1e-3)
    assert "stores no pickles" in refusal(
        "sample", "o/split-000/fit-lp.h5", "s.npy", "--model", "mine"
    )


def test_a_custom_classifier_and_transformer_appear_in_the_error_table():
    custom = (
        "custom={forest: {estimator: 'sklearn.ensemble:RandomForestClassifier', params: "
        "{n_estimators: 20, max_depth: null}}, axis: {estimator: 'sklearn.decomposition:PCA', "
        "params: {n_components: 1}}}"
    )
    lists = ["--set", "transforms=[O, axis]", "--set", "classifiers=[own, forest]"]
    gauss("run", TABLES, "--set", custom, *lists, "--out", "o")
    errors = table("o", "errors")
    assert errors["classifier"].tolist() == ["own", "forest"] * 2
    assert (errors["error"] < 25).all()
    assert (errors["auc"] > 0.85).all()
    first = store.read_header(Path("o/split-000/classify.h5")).digest
    gauss("classify", "o", "--force")
    assert store.read_header(Path("o/split-000/classify.h5")).digest == first


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        ("os:system", "not a subclass of scikit-learn's BaseEstimator"),
        ("sklearn.ensemble:IsolationForest", "outlier detector"),
        ("sklearn.svm:SVC", "has no `score_samples`"),
        ("nowhere:Thing", "can't be imported"),
    ],
)
def test_a_custom_model_without_a_density_is_refused(estimator, message):
    assert message in refusal(
        "fit-lp", "results/patches", "--allow-custom", *with_custom(estimator)
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [("cica", "built-in's"), ("PIX", "built-in's"), ("GMM", "built-in's"), ("a/b", "holds a /")],
)
def test_a_custom_name_must_not_be_a_built_in_one(name, cause):
    assert cause in refusal("run", PATCHES, "--set", f"custom.{name}.estimator=a:B")


def test_a_results_folder_imports_third_party_code_only_when_allowed(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_module.py").write_text(OWN_MODULE)
    gauss("run", PATCHES, *with_custom("own_module:Mine"), "--out", "o")
    Path("own_module.py").write_text("open('imported', 'w')\n" + OWN_MODULE)
    for words in (
        ["status", "o"],
        ["report", "o", "--force"],
        ["run", "o", "--force", "--dry-run"],
    ):
        gauss(*words)
    for config in ("o", "o/config.yaml"):
        assert "--allow-custom" in refusal("run", config, "--force")
    assert not Path("imported").exists()
    gauss("fit-lp", "o", "--force", "--allow-custom")
    assert Path("imported").exists()
