"""Reads the five kernel models. Their multipliers are stored, and ‖w‖² = βᵀKβ = Σ β · (f(x) − b)."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from zerogap.arrays import Array, bounds_of
from zerogap.backends.kernel import KERNEL_NAMES, Kernel
from zerogap.certificate import Certificate
from zerogap.checking.audit import certificates
from zerogap.runtime.limits import Limits
from zerogap.runtime.threads import serial_blas, thread_count
from zerogap.solvers.working_set.loop import Settings
from zerogap.svm.explanation.parts import Part
from zerogap.svm.explanation.reading import Reading, Refit, certificate_of, task_of
from zerogap.svm.kernel.coefficients import SlotReader
from zerogap.svm.kernel.estimator import KernelSVM, coefficients_of, kernel_of
from zerogap.svm.kernel.prediction import Predictor, linear_normals
from zerogap.svm.kernel.space import build_space, count_rows, take_rows
from zerogap.svm.kernel.training import train
from zerogap.svm.kernel.verification import true_support
from zerogap.svm.validation import check_weights

_CHUNK_VALUES = 4_000_000
"""Every pair's decision for every row would be too many to hold at once."""
_KERNEL_PARAMETERS = {"rbf": ("gamma",), "poly": ("gamma", "degree", "coef0"), "sigmoid": ("gamma", "coef0")}


class KernelReading(Reading):
    def __init__(
        self, model: Any, twin: KernelSVM, X: Any, y: Any, sample_weight: Any, certificate: Certificate
    ) -> None:
        """`twin` is an unfitted estimator of ours that states the problem."""
        self.X = X = twin._check_rows(X, reset=True)
        self._twin, self._threads = twin, thread_count(twin.n_jobs)
        weights = check_weights(sample_weight, count_rows(X))
        self._examples = twin._examples(y, weights)
        self._formulation, self._coefficients = twin._formulate(self._examples, None), coefficients_of(model)
        if model.kernel in KERNEL_NAMES:
            self._coefficients = replace(self._coefficients, support=true_support(model, X, weights))
        self.task, self.kernel, self.tol = task_of(model), kernel_of(model), twin.tol
        self.classes = getattr(twin, "classes_", None)
        self.targets = self._examples.targets if self.classes is None else self._examples.labels
        self.parameters = _parameters(twin, self.kernel)
        # scikit-learn negates a binary classifier, so that positive favours its second class.
        self._sign = -1 if self._examples.classes == 2 else 1
        self._predictor = self._build_predictor()
        self.parts = self._read_parts(certificate)

    def _vectors(self) -> Any:
        return None if self.kernel == "precomputed" else take_rows(self.X, self._coefficients.support)

    def _build_predictor(self) -> Predictor:
        options = self.kernel, self._twin._shift_invariant, self._threads, "cpu"
        return Predictor(self._coefficients, self._vectors(), *options)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_predictor"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._predictor = self._build_predictor()

    def _own_decisions(self) -> Array:
        """Each row's decision values in its own class's problems, laid out as its coefficients are."""
        formulation, (first, second) = self._formulation, self._formulation.pairs
        if len(first) == 1:
            return self._predictor.decisions(self.X).T
        table = np.empty((self._examples.classes - 1, len(self.targets)))
        starts, step = bounds_of(formulation.class_sizes), max(64, _CHUNK_VALUES // len(first))
        for label in range(self._examples.classes):
            problems = ((first == label) | (second == label)).nonzero()[0]
            members = formulation.rows[starts[label] : starts[label + 1]]
            for rows in (members[start : start + step] for start in range(0, len(members), step)):
                table[:, rows] = self._predictor.decisions(take_rows(self.X, rows))[:, problems].T
        return table

    def _read_parts(self, certificate: Certificate) -> tuple[Part, ...]:
        formulation, sign, normals = self._formulation, self._sign, None
        read, decisions = SlotReader(self._coefficients, formulation), self._own_decisions()
        if isinstance(self.kernel, Kernel) and self.kernel.name == "linear":
            normals = sign * linear_normals(self._coefficients, self._vectors(), self._twin._shift_invariant)
        parts = []
        for problems in formulation.posed[:, None]:
            number, batch = int(problems[0]), formulation.batch(problems)
            stored, b = read(problems, batch), self._coefficients.intercepts[problems]
            values = decisions[formulation.coefficient_lines(problems, batch.rows), batch.rows]
            _, thresholds, divisors = formulation.recover(batch, stored, b, values - b, tol=0.0)
            order = batch.rows.argsort(kind="stable")
            rows, stored, values = batch.rows[order], stored[order], values[order]
            normal = None if normals is None else normals[[number]]
            squared = stored @ (values - b) if normal is None else _squared_length(normal)
            caps = formulation.caps[rows] * formulation.cap_factors(problems.repeat(len(rows)), rows)
            own, caps = certificate_of(certificate, number), caps / abs(divisors[0])
            has_space = own.status != "stationary" and squared >= 0
            part = Part(
                task=self.task,
                number=number,
                rows=rows,
                multipliers=np.abs(stored),
                caps=caps,
                b=float(sign * b[0]) + 0.0,
                norm=math.sqrt(squared) if has_space else math.nan,
                normal=normal,
                certificate=own,
                saturated=np.abs(stored) >= (1 - 1e-9) * caps,
                # LIBSVM's float32 kernel values leave about 1e-5, whatever tol was.
                slack=max(2 * self.tol, 1e-5),
                **self._sides(number, rows, values, thresholds[0], bool(batch.group.any())),
            )
            parts.append(part)
        return tuple(parts)

    def _sides(self, number: int, rows: Array, values: Array, thresholds: Array, grouped: bool) -> Any:
        """The fields of a `Part` that depend on the task."""
        if self.classes is not None:
            first, second = (int(side[number]) for side in self._formulation.pairs)
            signs = np.where(self.targets[rows] == first, 1, -1).astype(np.int8)
            classes = tuple(self.classes[[second, first][:: self._sign]].tolist())
            return {"classes": classes, "signs": self._sign * signs, "margins": signs * values}
        if self.task == "novelty":
            return {"signs": np.ones(len(rows), np.int8), "margins": values}
        residuals, sides = self.targets[rows] - values, np.zeros(len(self.targets))
        sides[self._coefficients.support] = self._coefficients.matrix[0]
        signs = np.where(np.where(sides[rows], sides[rows], residuals) < 0, -1, 1).astype(np.int8)
        # ν-regression stores no ε: it is half the distance between the two sides' thresholds.
        epsilon = (thresholds[0] - thresholds[1]) / 2 if grouped else getattr(self._twin, "epsilon", 0.0)
        return {"signs": signs, "margins": residuals, "epsilon": max(float(epsilon), 0.0)}

    def decide(self, X: Any, part: Part) -> Array:
        step = max(64, _CHUNK_VALUES // len(self._formulation.sizes))
        chunks = (self._predictor.decisions(X[start : start + step]) for start in range(0, len(X), step))
        return np.concatenate([self._sign * chunk[:, part.number] for chunk in chunks])

    def winners(self, X: Any) -> Array:
        if getattr(self._twin, "break_ties", False) and self._examples.classes > 2:
            return np.asarray(self._predictor.scores(X).argmax(axis=1))
        return self._predictor.winners(X)

    def refit(self, part: Part) -> Refit:
        caps, cache_bytes = np.zeros(len(self.targets)), self._twin.cache_size * 2.0**20
        caps[part.rows] = self._examples.caps[part.rows]
        # With the other classes left out, this part's problem is the only one posed.
        formulation = self._twin._formulate(replace(self._examples, caps=caps), None)
        with serial_blas():
            space = build_space(
                self.X,
                self.kernel,
                self._threads,
                cache_bytes=cache_bytes,
                single=True,
                shift_invariant=self._twin._shift_invariant,
            )

        def solve(steps: int) -> Certificate:
            with serial_blas(), Limits(max_iter=steps) as limits, np.errstate(all="ignore"):
                settings = Settings(self.tol, limits, cache_bytes)
                verdicts = train(space.gram, formulation, settings, None, space.features).verdicts
            (certificate,) = certificates(verdicts[[part.number]], convex=True)
            if not (shortfall := certificate.primal_infeasibility):
                return certificate
            # Short of a hard constraint, the primal is an estimate. A separator can be scaled up to meet it.
            scalable = self.task == "classification" and shortfall < 1
            bound = verdicts["quadratic"][part.number] / 2 / (1 - shortfall) ** 2 if scalable else math.nan
            return replace(certificate, primal=bound)

        return solve


def _squared_length(normal: Any) -> float:
    return float(np.square(normal.data if sp.issparse(normal) else normal).sum())


def _parameters(twin: Any, kernel: Any) -> dict[str, Any]:
    name = kernel.name if isinstance(kernel, Kernel) else getattr(kernel, "__name__", str(kernel))
    own = _KERNEL_PARAMETERS.get(name, ()) if isinstance(kernel, Kernel) else ()
    stated = {key: getattr(twin, key) for key in ("C", "nu", "epsilon") if hasattr(twin, key)}
    return {"kernel": name} | {key: getattr(kernel, key) for key in own} | stated
