"""The headline SVC cases."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.datasets import Dataset, load


@dataclass(frozen=True)
class Case:
    source: str
    prepare: Callable[[Dataset], Dataset]
    parameters: dict

    def data(self, folder: Path) -> Dataset:
        return self.prepare(load(self.source, folder))


def _unit_pixels(data: Dataset) -> Dataset:
    return data.transformed(lambda X: X / 255)


RBF = {
    "a9a": Case("a9a", Dataset.dense, {"C": 1}),
    "w8a": Case("w8a", Dataset.dense, {"C": 8, "gamma": 0.05}),
    "magic": Case("magic", Dataset.standardised, {"C": 10}),
    "magic-1000": Case("magic", Dataset.standardised, {"C": 1000}),
    "letter": Case("letter", Dataset.standardised, {"C": 10}),
    "usps": Case("usps", Dataset.dense, {"C": 10}),
    "mnist": Case("mnist", _unit_pixels, {"C": 10}),
    "synthetic": Case("synthetic-100000", Dataset.dense, {"C": 1}),
    "ijcnn1": Case("ijcnn1", Dataset.standardised, {"C": 10}),
    "covtype": Case("covtype", Dataset.standardised, {"C": 10}),
    "skin": Case("skin", Dataset.standardised, {"C": 10}),
}
LINEAR = {
    "linear-breast-cancer": Case("breast_cancer", Dataset.dense, {"kernel": "linear"}),
    "linear-magic": Case("magic", Dataset.standardised, {"kernel": "linear"}),
    "linear-a9a": Case("a9a", Dataset.dense, {"kernel": "linear"}),
}
LARGE = {
    "synthetic-500k": Case("synthetic-500000", Dataset.dense, {"C": 1}),
    "synthetic-2m": Case("synthetic-2000000", Dataset.dense, {"C": 1}),
}
CASES = RBF | LINEAR | LARGE
