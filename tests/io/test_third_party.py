"""Real files, found through GAUSS_TEST_DATA."""

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
from scipy.io import loadmat
from sklearn.datasets import load_iris, load_wine

from gauss_cli.core.errors import GaussWarning
from gauss_cli.images.options import ImageLayout
from gauss_cli.images.reading import read_image
from tests.helpers import gauss, read_numbers, table, write_config

# An independent prototype's test losses on the eight scenes, as means of five splits.
REFERENCE = {"HAD": 1.966, "SYM": 1.905, "ICA": 1.781, "cHAD": 1.750, "cSYM": 1.733, "cICA": 1.650}


def test_van_hateren_losses_match_the_reference(third_party):
    paths = f"images.paths={third_party}/vanhateren/*.iml"
    models = f"models=[{', '.join(REFERENCE)}, dnICA]"
    settings = ["--set", paths, "--set", models, "--set", "splits=1", "--set", "sweep.p=[]"]
    # The reference has the plain dither, whose lattice gets a warning.
    result = gauss("run", "vanhateren", *settings, "--set", "images.dither=true", "--out", "out")
    assert "Set `images.dither: gaps`" in result.stderr
    loss = table("out", "all").set_index("model")["all"]
    assert loss[list(REFERENCE)].to_dict() == pytest.approx(REFERENCE, abs=0.015)
    assert loss["PIX"] == pytest.approx(3.97, abs=0.04)
    assert loss["cICA"] - loss["dnICA"] >= 0.13
    assert table("out", "gain")["kappa"].between(0.8, 0.95).all()


def test_images(third_party):
    def read(name, **layout):
        return read_image(third_party / "formats" / name, ImageLayout(**layout))[0]

    formats = third_party / "formats"
    cave = read("chart_and_stuffed_toy_ms")
    assert cave.shape == (512, 512, 31)
    assert (cave[:, :, 9] == iio.imread(next(formats.glob("chart*/*_10.png")))).all()

    raw = np.fromfile(formats / "corn-kernel-hyperspectral.raw", "<u2").reshape(31, 580, 43)
    assert (read("corn-kernel-hyperspectral.hdr") == raw.transpose(0, 2, 1)).all()

    cube = read("an_hsi_image_sub_for_demo.mat")
    assert cube.shape == (51, 88, 72)
    assert (cube == loadmat(formats / "an_hsi_image_sub_for_demo.mat")["hsi_img_sub"]).all()

    kyoto = read("kyoto-rgb16.png")
    assert kyoto.dtype == np.uint16 and (kyoto & 255).any()
    assert (kyoto >> 8 == iio.imread(formats / "kyoto-rgb16.png")).all()

    with h5py.File(formats / "cpW.mat") as file:
        matrices = {
            name: node[()].T for name, node in file.items() if getattr(node, "ndim", 0) == 2
        }
    name = max(matrices, key=lambda name: min(matrices[name].shape))
    assert (read("cpW.mat", key=name)[:, :, 0] == matrices[name]).all()

    scenes = sorted((third_party / "vanhateren").glob("*.iml"))
    assert len(scenes) == 8
    for path in scenes:
        pixels = read_image(path, ImageLayout())[0][:, :, 0].astype(float)
        assert pixels.shape == (1024, 1536)
        # Swapped bytes or a wrong width would leave neighbouring rows unrelated.
        assert np.corrcoef(pixels[1:].ravel(), pixels[:-1].ravel())[0, 1] > 0.7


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
    assert (glass.x == np.loadtxt(third_party / "tables/glass.data", delimiter=",")[:, :10]).all()


def test_three_copies_of_iris_give_one_table(third_party):
    datasets = {
        "uci": {"path": str(third_party / "tables/bezdekIris.data")},
        "r": {"path": str(third_party / "tables/iris_R_write_csv.csv")},
        "builtin": {"builtin": "iris"},
    }
    keys = {"splits": 2, "datasets": datasets, "elastic": {"grid": "paper"}}
    gauss("run", write_config("iris.yaml", experiment="classification", **keys))
    errors = table("results/iris", "errors").set_index("dataset").reset_index(drop=True)
    assert len(errors) == 60
    assert errors[:20].to_csv(index=False) == errors[20:40].to_csv(index=False)
    assert errors[:20].to_csv(index=False) == errors[40:].to_csv(index=False)
