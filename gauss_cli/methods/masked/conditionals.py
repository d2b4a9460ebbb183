"""The network's conditional distribution of any column, given any observed cells."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
from scipy import sparse
from scipy.special import softmax

from gauss_cli.core.numerics import Array, thinned
from gauss_cli.methods.masked.bins import HIDDEN, Bins
from gauss_cli.methods.masked.network import Layout, Network, coefficients_of, slices_of

# Every conditional is mixed with the marginal π at this weight, so that it stays invertible.
PRIOR_WEIGHT = 1e-4
# Two bins exclude each other if no row has both, though independence predicts this many.
EXPECTED_ROWS = 8
EXCLUDED_LOGIT = -6.0
# One column determines another if the log probability of that by chance is below minus this.
FIXING_NATS = 30
# Exclusions are counted on a subsample with at most this many pairs of cells.
MAX_PAIRS = 20_000_000
# Evaluating only the distinct rows saves time if they are fewer than this fraction.
MAX_DISTINCT_FRACTION = 0.8


def exclusions(columns: Sequence[Bins], bins: Array) -> Array:
    """The (P, 2) pairs of bins that never occur together in (N, d) binned rows, beyond chance.

    Bins are numbered consecutively through all columns.
    """
    bins = thinned(bins, MAX_PAIRS // len(columns) ** 2 + 1000)
    places = slices_of([column.missing_bin + 1 for column in columns])
    numbers = bins + [place.start for place in places]
    entries = (
        np.ones(bins.size, np.float32),
        numbers.ravel(),
        np.arange(0, bins.size + 1, bins.shape[1]),
    )
    indicators = sparse.csr_array(entries, (len(bins), places[-1].stop))
    together = (indicators.T @ indicators).toarray()
    expected = np.outer(together.diagonal(), together.diagonal() / len(bins))
    is_excluded = (together == 0) & (expected >= EXPECTED_ROWS)
    values = [slice(place.start, place.stop - 1) for place in places]
    for first, second in permutations(values, 2):
        is_excluded[first, second] |= _ruled_out(together[first, second])
    for place in places:
        is_excluded[place, place] = False
    return np.argwhere(is_excluded | is_excluded.T).astype(np.int32)


def _ruled_out(counts: Array) -> Array:
    """The empty cells of a (K, L) contingency table, if its row determines its column.

    For example, a town determines its country, even a town with three rows. One row of the table is
    exempt, since it may pool the rare categories.
    """
    rows = counts.sum(axis=1)
    partners = (counts > 0).sum(axis=1)
    is_fixed = partners == 1
    if (partners > 1).sum() > min(1, is_fixed.sum() // 10) or not is_fixed.any():
        return np.zeros(counts.shape, bool)
    frequencies = counts.sum(axis=0)[counts[is_fixed].argmax(axis=1)] / rows.sum()
    is_certain = (rows[is_fixed] - 1) @ -np.log(frequencies) >= FIXING_NATS
    return (counts == 0) & is_fixed[:, None] & is_certain


class Conditionals:
    """The stacked ensemble of networks and its exclusion rules, in one floating-point type."""

    def __init__(
        self, columns: Sequence[Bins], networks: Sequence[Network], excluded: Array, dtype: type
    ) -> None:
        self.columns = columns
        self.dtype = dtype
        self.layout = Layout(columns, len(networks[0].first))
        by_layer = zip(*(vars(network).values() for network in networks), strict=True)
        self.networks = Network(*(np.array(weights, dtype) for weights in by_layer))
        self.places = slices_of([column.missing_bin + 1 for column in columns])
        self.salts = np.random.default_rng(0).integers(2**63, size=len(columns))
        # The last row is for a masked cell, which excludes nothing.
        self.excludes = np.zeros((self.places[-1].stop + 1, self.places[-1].stop), bool)
        self.excludes[tuple(excluded.T)] = True
        self.partners = [
            [i for i, other in enumerate(self.places) if self.excludes[other, place].any()]
            for place in self.places
        ]


class Evidence:
    """The observed bins (columns, N) of N rows, as the network's input. All start masked."""

    def __init__(self, conditionals: Conditionals, count: int) -> None:
        self._conditionals = conditionals
        dtype = conditionals.dtype
        self.bins = np.full((len(conditionals.columns), count), HIDDEN)
        self._x: Array = np.zeros((conditionals.layout.inputs[-1].stop, count), dtype)
        # A 64-bit hash of each row's bins.
        self._keys = np.zeros(count, np.int64)
        # W₁x plus its bias. It is out of date for the columns whose old inputs are in `_before`.
        self._sums = np.repeat(conditionals.networks.first_bias, count, axis=2)
        self._before: dict[int, Array] = {}
        self._latest: dict[tuple[int, bool], Array] = {}

    def show(self, j: int, bins: Array) -> None:
        """Set column j to these (N,) bins. HIDDEN masks a cell."""
        if np.array_equal(bins, self.bins[j]):
            return
        place = self._conditionals.layout.inputs[j]
        self._before.setdefault(j, self._x[place].copy())
        self._x[place] = self._conditionals.columns[j].inputs[bins].T
        self._keys += self._conditionals.salts[j] * (bins - self.bins[j])
        self.bins[j] = bins
        self._latest.clear()

    def probabilities(self, j: int, with_missing: bool) -> Array:
        """P(bin | observed cells) for masked column j: (N, K), or (N, K + 1) `with_missing`."""
        if (j, with_missing) not in self._latest:
            self._latest[j, with_missing] = self._probabilities(j, with_missing)
        return self._latest[j, with_missing]

    def _update_sums(self) -> None:
        """Update the first layer's sums, in one product, for all columns that have changed."""
        if self._before:
            rows = np.r_[tuple(self._conditionals.layout.inputs[j] for j in self._before)]
            changes = self._x[rows] - np.vstack(list(self._before.values()))
            self._sums += self._conditionals.networks.first[:, :, rows] @ changes
            self._before.clear()

    def _coefficients(self, j: int) -> Array:
        """The ensemble's mean coefficients (3 + f, N) for column j's `Bins.outputs`."""
        self._update_sums()
        x = self._x
        sums = self._sums
        _, distinct, places = np.unique(self._keys, return_index=True, return_inverse=True)
        # While few cells are observed, many rows are identical, and each is evaluated only once.
        if len(distinct) < MAX_DISTINCT_FRACTION * len(places):
            x = x.take(distinct, axis=-1)
            sums = sums.take(distinct, axis=-1)
        else:
            places = np.arange(len(places))
        outputs = self._conditionals.networks.output(x, sums, self._conditionals.layout.outputs[j])
        return coefficients_of(outputs)[0].mean(axis=0)[:, places]

    def _probabilities(self, j: int, with_missing: bool) -> Array:
        conditionals = self._conditionals
        column = self._conditionals.columns[j]
        if column.missing_bin + with_missing == 1:
            return np.ones((self.bins.shape[1], 1))
        logits = self._coefficients(j).T @ column.outputs.T + np.log(column.probabilities)
        is_excluded = np.zeros(logits.shape, bool)
        for i in conditionals.partners[j]:
            other_bins = np.where(
                self.bins[i] == HIDDEN, HIDDEN, self.bins[i] + conditionals.places[i].start
            )
            is_excluded |= conditionals.excludes[other_bins, conditionals.places[j]]
        count = column.missing_bin + with_missing
        probabilities = softmax((logits + EXCLUDED_LOGIT * is_excluded)[:, :count], axis=1)
        prior = column.probabilities[:count] / column.probabilities[:count].sum()
        return (1 - PRIOR_WEIGHT) * probabilities + PRIOR_WEIGHT * prior
