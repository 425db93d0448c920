"""How far a stream's use of each term is above the expected, in each period."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

PERIODS_AT_ONCE = 64


@dataclass(frozen=True)
class Usage:
    """A stream's `uses` less those expected, `shapes` @ `usual`: too large a table to write out."""

    uses: sparse.csr_array  # (periods, terms)
    shapes: np.ndarray  # (periods, shapes): the powers of time, times the texts in each period
    usual: np.ndarray  # (shapes, terms): how much of each shape a term has

    @classmethod
    def fit(
        cls, uses: sparse.csr_array, sizes: np.ndarray, powers: np.ndarray, mix: np.ndarray
    ) -> "Usage":
        """Fit each term's uses a text by least squares, in which the periods weigh as in `mix`."""
        root = np.sqrt(mix)[:, None]
        least_squares = np.linalg.pinv(root * powers) * root.T  # (shapes, periods)
        return cls(uses, sizes[:, None] * powers, (least_squares / sizes) @ uses)

    def raw_products(self, other: "Usage", s: np.ndarray, t: np.ndarray, reach: int) -> np.ndarray:
        """Our uses in period s times the other's in t, for each s and t within `reach` of it."""
        products = np.empty(len(s))
        for start in range(0, len(self.shapes), PERIODS_AT_ONCE):
            stop, earliest = start + PERIODS_AT_ONCE, max(start - reach, 0)
            block = (self.uses[start:stop] @ other.uses[earliest : stop + reach].T).toarray()
            part = slice(*np.searchsorted(s, [start, stop]))
            products[part] = block[s[part] - start, t[part] - earliest]
        return products

    def expected_products(self, other: "Usage", s: np.ndarray, t: np.ndarray) -> np.ndarray:
        """What to take from `raw_products`, to have the products of (uses - expected)."""
        ours, theirs = self.shapes[s], other.shapes[t]
        return (
            np.vecdot((self.uses @ other.usual.T)[s], theirs)
            + np.vecdot(ours, (other.uses @ self.usual.T)[t])
            - np.vecdot(ours @ (self.usual @ other.usual.T), theirs)
        )

    def products_by_term(self, other: "Usage", weights: sparse.csr_array) -> np.ndarray:
        """The raw products less the expected, weighted by (s, t) and summed, for each term."""
        ours, theirs = self.shapes.T @ weights, weights @ other.shapes
        return (
            (self.uses * (weights @ other.uses)).sum(axis=0)
            - ((theirs.T @ self.uses) * other.usual).sum(axis=0)
            - (self.usual * (ours @ other.uses)).sum(axis=0)
            + (self.usual * (ours @ other.shapes @ other.usual)).sum(axis=0)
        )
