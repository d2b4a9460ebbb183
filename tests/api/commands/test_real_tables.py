"""Raw public tables, found through GAUSS_TEST_DATA."""

from pathlib import Path

import numpy as np
import pytest
from scipy.io import arff
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_score

from gauss_cli.core.errors import GaussWarning
from gauss_cli.storage import store
from gauss_cli.tables.options import TableReading
from gauss_cli.tables.reading import read_table
from tests.helpers import gauss, in_one_line, refusal, table, text_of, write_config

RAW = {
    "horse-colic.csv": {"label": 23, "missing": "impute", "drop": [2, 22, 24, 25, 26, 27]},
    "credit.a.arff": {"missing": "impute"},
    "credit.g.arff": {},
    "hypothyroid.arff": {"missing": "impute", "drop": ["TBG"]},
    "abalone.csv": {"label": 8, "categorical": "auto", "rare_classes": "drop"},
}


def config(path, dataset, **keys):
    keys = {"splits": 1, "transforms": ["O"], "classifiers": ["own"]} | keys
    datasets = {"t": {"path": str(path), **dataset}}
    return write_config("c.yaml", experiment="classification", datasets=datasets, **keys)


def run_and_predict(config_name, path, transform):
    gauss("run", config_name, "--out", "o")
    gauss("predict", "o/split-000/elastic.h5", path, "p.csv", "--model", transform)
    return table("o", "errors").set_index("transform")["error"][transform], text_of("p.csv")


@pytest.mark.parametrize("name", RAW)
def test_from_the_raw_file_to_a_report_and_to_predictions(name, third_party):
    path = third_party / "tables" / name
    keys = {"transforms": ["coupling"], "coupling": {"steps": 200, "layers": 4}}
    error, predicted = run_and_predict(config(path, RAW[name], **keys), path, "coupling")
    most = {"horse": 30, "credit.a": 17, "credit.g": 30, "hypo": 6, "abalone": 77}
    assert error < next(limit for start, limit in most.items() if name.startswith(start))
    assert predicted["predicted"].nunique() > 1


def test_adult_with_its_test_file(third_party):
    train, test = (third_party / f"tables/adult-{part}.csv" for part in ("train", "test"))
    dataset = {"test": str(test), "label": 14, "categorical": "auto", "missing": "impute"}
    assert "`relabel`" in refusal("run", config(train, dataset))
    dataset["relabel"] = {">50K.": ">50K", "<=50K.": "<=50K"}
    keys = {"transforms": ["coupling"], "coupling": {"steps": 500, "layers": 6}}
    error, predicted = run_and_predict(config(train, dataset, **keys), test, "coupling")
    assert error < 15.5
    assert len(predicted) == 16_281
    is_wrong = predicted["predicted"] != predicted["14"].str.strip(" .")
    assert 100 * is_wrong.mean() == pytest.approx(error)


def test_refusals_name_their_cause(third_party):
    folder = third_party / "tables"
    message = refusal("run", config(folder / "horse-colic.csv", {"label": 23, "missing": "drop"}))
    assert "294 of 300 rows" in message
    assert "`missing: impute`" in message
    with pytest.warns(GaussWarning, match="column 'TBG'"):
        read_table(folder / "hypothyroid.arff", TableReading(missing="impute"))
    labels = read_table(folder / "credit.a.arff", TableReading(missing="impute")).labels
    assert (list(labels).count("+"), list(labels).count("-")) == (307, 383)


def test_the_error_on_vowel_grouped_by_speaker_matches_scikit_learn(third_party):
    path = third_party / "uci/vowel.arff"
    dataset = {"label": -1, "group": 1, "drop": [0, 2]}
    gauss("run", config(path, dataset, holdout="folds", splits=5, classifiers=["nL"]), "--out", "o")
    records = arff.loadarff(path)[0].tolist()
    x = np.array([record[3:-1] for record in records])
    speakers, labels = (np.array([record[j].decode() for record in records]) for j in (1, -1))
    for file in Path("o").glob("*/elastic.h5"):
        trains = store.read(file, "datasets/0/trains")
        assert not set(speakers[trains]) & set(speakers[~trains])
    scores = cross_val_score(
        QuadraticDiscriminantAnalysis(), x, labels, groups=speakers, cv=GroupKFold(5)
    )
    assert table("o", "errors")["error"][0] == pytest.approx(100 * (1 - scores.mean()), abs=5)


def test_lower_error_with_lower_recall_on_oil_spills_is_not_called_a_gain(third_party):
    dataset = {"label": -1, "drop": [0]}
    keys = {"transforms": ["O", "quantile"], "classifiers": ["nL"], "splits": 10}
    text = in_one_line(
        gauss("run", config(third_party / "tables/oil-spill.csv", dataset, **keys)).stdout
    )
    after = table("results/c", "errors").iloc[1]
    assert after["change"] < 0 < after["balanced_change"]
    assert "quantile helps" not in text
    assert "0: 896, 1: 41" in text
    assert "Balanced error" in text
