"""Real images, found through GAUSS_TEST_DATA."""

import h5py
import imageio.v3 as iio
import numpy as np
import pytest
from scipy.io import loadmat

from gauss_cli.images.options import ImageLayout
from gauss_cli.images.reading import read_image
from tests.helpers import gauss, table

# An independent prototype's test losses on the eight scenes, as means of five splits.
REFERENCE = {"HAD": 1.966, "SYM": 1.905, "ICA": 1.781, "cHAD": 1.750, "cSYM": 1.733, "cICA": 1.650}


def test_van_hateren_losses_match_the_reference(third_party):
    paths = f"images.paths={third_party}/vanhateren/*.iml"
    models = f"models=[{', '.join(REFERENCE)}, dnICA]"
    settings = ["--set", paths, "--set", models, "--set", "splits=1", "--set", "sweep.p=[]"]
    gauss("run", "vanhateren", *settings, "--out", "out")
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
    assert kyoto.dtype == np.uint16
    assert (kyoto & 255).any()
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
