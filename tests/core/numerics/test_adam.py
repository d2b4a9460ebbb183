"""Under a constant gradient G = U S Vᵀ, each variant of Adam tends to a move in closed form."""

import numpy as np
import pytest

from gauss_cli.core.numerics.adam import Adam, RotatedAdam


def test_each_adam_variant_takes_sign_steps_in_its_basis(rng):
    gradient = rng.normal(size=(4, 4))
    left, _, right = np.linalg.svd(gradient)
    limits = {Adam: np.sign(gradient), RotatedAdam: left @ right}
    for kind, limit in limits.items():
        adam = kind(gradient)
        *_, move = (adam.move(gradient, 0.1) for _ in range(2000))
        assert move == pytest.approx(0.1 * limit, abs=1e-4)
