import numpy as np
from sklearn.datasets import make_blobs

import zerogap

SIX = np.array([[2, 2], [2, 3], [3, 2], [-1, -1], [-2, -1], [-1, -2]]), np.array([1, 1, 1, -1, -1, -1])


def blobs(classes=2, features=2, rows=90):
    X, y = make_blobs(rows, features, centers=classes, cluster_std=3.5, random_state=3)
    return X / 4, y


def wave(features=1, rows=60):
    random = np.random.default_rng(0)
    X = random.uniform(-3, 3, (rows, features))
    return X, np.sin(X.sum(axis=1)) + random.normal(0, 0.2, rows)


def explained(model, X, y=None, weights=None, **options):
    return zerogap.explain(model.fit(X, y, weights), X, y, weights, **options)
