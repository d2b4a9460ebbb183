"""Real tables in their published forms, found through GAUSS_TEST_DATA."""

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine

from gauss_cli.core.errors import GaussWarning
from tests.helpers import gauss, read_numbers, table, write_config


def test_tables(third_party):
    def read(name, label=None):
        return read_numbers(third_party / "tables" / name, label=label)

    for name in ["bezdekIris.data", "iris_R_write_csv.csv"]:
        assert (read(name).x == load_iris().data).all()
    for name in ["iris.data", "iris.arff"]:
        # The older UCI copy differs from Fisher's paper in two flowers.
        assert np.flatnonzero((read(name).x != load_iris().data).any(axis=1)).tolist() == [34, 37]
    assert (read("wine.data", 0).x == load_wine().data).all()
    seeds = read("seeds_dataset.txt", 7)
    assert (seeds.x == np.loadtxt(third_party / "tables/seeds_dataset.txt")[:, :7]).all()
    assert sorted(set(seeds.labels)) == ["1", "2", "3"]
    with pytest.warns(GaussWarning, match="'0' only numbers the rows"):
        glass = read("glass.data", 10)
    assert (glass.x == np.loadtxt(third_party / "tables/glass.data", delimiter=",")[:, 1:10]).all()


def test_three_copies_of_iris_give_one_table(third_party):
    datasets = {
        "uci": {"path": str(third_party / "tables/bezdekIris.data")},
        "r": {"path": str(third_party / "tables/iris_R_write_csv.csv")},
        "builtin": {"builtin": "iris"},
    }
    keys = {"splits": 2, "datasets": datasets, "elastic": {"grid": "paper"}}
    keys |= {"transforms": ["O", "G"]}
    gauss("run", write_config("iris.yaml", experiment="classification", **keys))
    errors = table("results/iris", "errors").set_index("dataset").reset_index(drop=True)
    assert len(errors) == 30
    assert errors[:10].to_csv(index=False) == errors[10:20].to_csv(index=False)
    assert errors[:10].to_csv(index=False) == errors[20:].to_csv(index=False)
