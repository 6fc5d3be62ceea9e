"""Train on the handwritten digits that scikit-learn bundles, and show the proof."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from zerogap import SVC

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
model = SVC(C=10).fit(X, y)
print(f"{'test accuracy':<22}{model.score(X_test, y_test):.2%}")
print(model.certificate_)
