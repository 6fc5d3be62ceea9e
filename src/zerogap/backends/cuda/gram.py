"""The Gram matrix of a built-in kernel on the GPU. Only vectors travel, once each way in a call."""

from typing import Any

import numpy as np
import torch

from zerogap.arrays import Array, bounds_of, concatenated_ranges
from zerogap.backends.base import Blocks, Gram, Product, target_spans
from zerogap.backends.cuda import smo, tiles
from zerogap.backends.cuda.device import current_device, download, finish, launch, on_device, upload
from zerogap.backends.cuda.points import DevicePoints, Form
from zerogap.backends.kernel import Kernel
from zerogap.runtime.threads import parallel_map

_LAUNCH_STEPS = 2000
"""SMO steps in one launch. A block that needs more is worth the trip to a host core, which steps faster."""
_PROGRAMS = 512
"""About how many programs keep a large GPU busy."""
TUNE = {"warps": 256, "host": 3, "steps": 2000}


def _strips(starts: Array, ends: Array, height: int) -> tuple[Array, Array]:
    """Cut ranges into strips: each strip's range, and its distance from that range's start."""
    counts = (ends - starts + (height - 1)) // height
    return np.arange(len(counts)).repeat(counts), concatenated_ranges(0 * counts, counts) * height


def fill_rectangles(left: Form, right: Form, rows: Array, rectangles: Array, out: Any) -> None:
    """Each rectangle is (first left row, end, first right row, end, place in `out`, stride), within `rows`."""
    owners, offsets = _strips(rectangles[:, 0], rectangles[:, 1], right.constants["HEIGHT"])
    tasks = rectangles[owners]
    tasks[:, 0] += offsets
    tasks[:, 4] += offsets * tasks[:, 5]
    tasks[:, :4] += tasks.size
    across = min(-(-_PROGRAMS // len(tasks)), -(-int(rectangles[:, 5].max()) // right.constants["BREADTH"]))
    words, _ = upload(out.device, tasks, rows)
    arguments = left.rows, right.rows, words, out, *right.arguments
    launch(tiles.rectangles, (len(tasks), across), *arguments, **right.constants)


class CudaGram(Gram):
    batch_slots = 250_000
    least_batches = 4
    least_block = 256

    def __init__(self, points: DevicePoints, threads: int, *, single: bool) -> None:
        super().__init__(threads)
        self.points, self.device = points, points.device
        self.suits_single = single and points.suits_single
        self._forms = {precise: points.form(precise) for precise in {True, not self.suits_single}}
        finish(self.device)

    @classmethod
    def of(cls, X: Any, kernel: Kernel, origin: Array | None, threads: int, *, single: bool) -> "CudaGram":
        with on_device(X.device if torch.is_tensor(X) else current_device()):
            return cls(DevicePoints(X, kernel, origin), threads, single=single)

    def nanoseconds(self, precise: bool) -> float:
        return self.points.row_cost / (8_000 if precise else 30_000)

    def multiply(self, product: Product, precise: bool) -> tuple[Array, Array]:
        targets, target_bounds, sources, source_bounds, weights = product
        form, unit = self._forms[precise], 1.0 if precise else float(np.abs(weights).max(initial=1e-300))
        owners, offsets = _strips(target_bounds[:-1], target_bounds[1:], form.constants["HEIGHT"])
        firsts, head = target_bounds[owners] + offsets, 5 * len(owners)
        sides = (
            source_bounds[owners] + (head + len(targets)),
            source_bounds[owners + 1] + (head + len(targets)),
        )
        tasks = np.stack((firsts + head, target_bounds[owners + 1] + head, *sides, firsts), axis=1)
        with on_device(self.device, own_stream=True):
            words, _ = upload(self.device, tasks, targets, sources, weights / unit)
            out = torch.empty((2, len(targets)), dtype=torch.float64, device=self.device)

            def run(span: tuple[int, int]) -> None:
                first, end = firsts.searchsorted(span).tolist()
                arguments = form.rows, words, first, len(sources), out, len(targets), *form.arguments
                launch(tiles.weighted_sums, (end - first,), *arguments, **form.constants)
                if end < len(firsts):
                    finish(self.device)

            # Launches of about a third of a second let Ctrl-C through.
            parallel_map(run, target_spans(product, self.nanoseconds(precise) / 10, 1), 1)
            sums, errors = download(out) * unit
        # Weights 10³⁰ times smaller than the largest may have underflowed.
        return sums, errors if precise else errors + 1e-30 * unit

    def _fill(self, rows: Array, bounds: Array, layout: tuple[Array, Array], size: int, precise: bool) -> Any:
        form, local = self._forms[precise], bounds - bounds[0]
        out = torch.empty(size, dtype=form.dtype, device=self.device)
        rectangles = np.stack((local[:-1], local[1:], local[:-1], local[1:], *layout), axis=1)
        fill_rectangles(form, form, rows[bounds[0] : bounds[-1]], rectangles, out)
        return out

    def fill_blocks(self, rows: Array, bounds: Array, layout: tuple[Array, Array], out: Array) -> None:
        with on_device(self.device, own_stream=True):
            torch.from_numpy(out).copy_(self._fill(rows, bounds, layout, len(out), out.itemsize == 8))

    def allocate(self, doubles: int) -> Array:
        return np.asarray(
            torch.empty(doubles, dtype=torch.float64, pin_memory=self.device.type == "cuda").numpy()
        )

    def solve_blocks(
        self, rows: Array, blocks: Blocks, precise: bool, newton_budgets: Array | None, stop: Array
    ) -> None:
        sizes = blocks.bounds[1:] - blocks.bounds[:-1]
        strides = (sizes + 15) // 16 * 16
        starts, steps = bounds_of(sizes * strides), blocks.steps[: len(sizes)]
        steps[:], unfinished = 0, np.arange(len(sizes))
        with on_device(self.device, own_stream=True):
            matrices = self._fill(rows, blocks.bounds, (starts[:-1], strides), int(starts[-1]), precise)
            while len(unfinished) and not stop[0] and TUNE["steps"]:
                budgets = np.minimum(blocks.budgets[unfinished] - steps[unfinished], TUNE["steps"])
                taken = self._run_smo(
                    matrices, blocks, unfinished, starts[unfinished], strides[unfinished], budgets
                )
                steps[unfinished] += taken
                unfinished = unfinished[taken == TUNE["steps"]]
                if len(unfinished) <= TUNE["host"] * self.threads:
                    break
        if newton_budgets is not None:
            unfinished = np.union1d(unfinished, newton_budgets.nonzero()[0])
        if len(unfinished):
            self._finish_on_host(rows, blocks, unfinished, precise, newton_budgets, stop)

    def _run_smo(
        self, matrices: Any, blocks: Blocks, which: Array, starts: Array, strides: Array, budgets: Array
    ) -> Array:
        count, firsts, ends = int(blocks.bounds[-1]), blocks.bounds[which], blocks.bounds[which + 1]
        tasks = np.stack((firsts, ends, starts, strides, budgets, blocks.goals[which].view(np.int64)), axis=1)
        group = blocks.group[:count].astype(np.int64)
        words, _ = upload(self.device, tasks, *(array[:count] for array in blocks[1:5]), group)
        size = max(256, 1 << int(strides.max() - 1).bit_length())
        arguments = matrices, words, tasks.size, count
        launch(
            smo.solve_blocks,
            (len(which),),
            *arguments,
            size,
            int(group.max()) + 1,
            num_warps=max(1, min(16, size // TUNE["warps"])),
        )
        result = download(words[: tasks.size + 2 * count])
        blocks.beta[:count], blocks.residual[:count] = result[tasks.size :].view(np.float64).reshape(2, count)
        return result[4 : tasks.size : 6]

    def _finish_on_host(
        self,
        rows: Array,
        blocks: Blocks,
        which: Array,
        precise: bool,
        newton_budgets: Array | None,
        stop: Array,
    ) -> None:
        sizes, spent = np.diff(blocks.bounds)[which], blocks.steps[which]
        own = concatenated_ranges(blocks.bounds[which], sizes)
        beta, residual, lower, upper, group = (array[own] for array in blocks[1:6])
        budgets = blocks.budgets[which] - spent
        rest = Blocks(
            bounds_of(sizes), beta, residual, lower, upper, group, blocks.goals[which], budgets, 0 * spent
        )
        newton_budgets = None if newton_budgets is None else np.maximum(newton_budgets[which] - spent, 0)
        super().solve_blocks(rows[own], rest, precise, newton_budgets, stop)
        blocks.beta[own], blocks.residual[own], blocks.steps[which] = beta, residual, spent + rest.steps
