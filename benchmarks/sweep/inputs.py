"""Synthetic data for the sweeps."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import make_classification


@dataclass(frozen=True)
class Shape:
    rows: int = 5000
    features: int = 20
    density: float = 1.0
    classes: int = 2
    minority: float | None = None

    def labelled(self):
        """Rows and their classes."""
        if self.density < 1:
            X, scores = self.valued()
            return X, np.searchsorted(np.quantile(scores, np.arange(1, self.classes) / self.classes), scores)
        X, y = make_classification(
            self.rows, self.features, n_informative=min(self.features, 10), n_redundant=0,
            n_classes=self.classes, weights=self.minority and [1 - self.minority], flip_y=0.02, random_state=1,
        )  # fmt: skip
        return np.ascontiguousarray(X), y

    def valued(self):
        """Rows and a noisy target of unit scale."""
        rng = np.random.default_rng(1)
        if self.density < 1:
            X = sp.random(self.rows, self.features, self.density, format="csr", random_state=rng)
            target = X @ rng.normal(size=self.features)
        else:
            X = rng.normal(size=(self.rows, self.features))
            target = X[:, :10] @ rng.normal(size=min(self.features, 10)) + 2 * np.sin(X[:, 0] * X[:, 1])
        return X, target / target.std() + 0.3 * rng.normal(size=self.rows)


def scale_gamma(X):
    variance = X.multiply(X).mean() - X.mean() ** 2 if sp.issparse(X) else X.var()
    return 1 / (X.shape[1] * variance)
