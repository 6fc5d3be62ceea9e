"""Draw a margin with its forces, and how C trades that margin for violations.

    python examples/margin.py [FOLDER]

The docs' pictures are these, drawn into docs/images.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons

from zerogap import SVC, explain

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")

X, y = make_moons(80, noise=0.15, random_state=8)
figure = explain(SVC(C=30, gamma=1).fit(X, y), X, y).plot()
figure.axes[0].set(xticks=[], yticks=[], xlabel="", ylabel="")
figure.set_size_inches(6.8, 4.8)
figure.savefig(folder / "margin.png", dpi=100)

X = np.array([[2, 2], [2, 3], [3, 2], [-1, -1], [-2, -1], [-1, -2], [0, 0]])
y = np.array([1, 1, 1, -1, -1, -1, 1])
figure, axes = plt.subplots(1, 3, figsize=(10, 2.7), layout="constrained")
for C, ax in zip((10, 0.5, 0.1), axes, strict=True):
    explanation = explain(SVC(kernel="linear", C=C).fit(X, y), X, y)
    explanation.plot(ax=ax)
    ax.get_legend().remove()
    ax.set(xlabel="", ylabel="", title=f"C = {C}: width {explanation.margin_width:.2f}")
figure.savefig(folder / "trade.png", dpi=100)
