"""What is made of tiles: weighted sums for training, dense blocks, and many sums at once for prediction."""

from typing import Any

from zerogap.arrays import Array
from zerogap.backends.cpu.tiles import RUN_LENGTH, TILE_ROWS, add_run, fill_tile, pack_panel
from zerogap.runtime.jit import compiled
from zerogap.runtime.simd import at, lanes, load, store, transpose_square

SOURCE_CHUNK = 2048
"""So many source rows stay in the second-level cache while every panel passes them."""


@compiled(allocates=False)
def weighted_sums(
    points: Any, form: Any, job: Any, kept: Any, first: int, end: int, scratch: Any, buffers: Any, out: Any
) -> None:
    """Add K[target, sources] · weights and its error to `out`, for targets `first` to `end` of a `Product`.

    `kept` holds the columns of a `PanelColumns`, or is empty. With them, only the new sources are evaluated.
    """
    pool, origins, capacity, columns, fresh = kept
    targets, target_bounds, sources, source_bounds, weights = job
    lines, pairs, totals = buffers
    sums, errors = out
    slop, tile, relative, absolute = points[5], scratch[1], form[4], form[5]
    width = lanes(tile)
    for segment in range(len(target_bounds) - 1):
        low, high = max(first, target_bounds[segment]), min(end, target_bounds[segment + 1])
        if low >= high:
            continue
        for chunk in range(source_bounds[segment], source_bounds[segment + 1], SOURCE_CHUNK):
            count = min(SOURCE_CHUNK, source_bounds[segment + 1] - chunk)
            # Weights are scaled to at most 1, since float32's range is narrow.
            unit, spread = 1e-300, 0.0
            for entry in range(count):
                unit = max(unit, abs(at(weights, chunk + entry)))
            if tile.itemsize == 8:
                unit = 1.0
            for entry in range(count):
                weight = at(weights, chunk + entry) / unit
                size = abs(weight) * at(slop, at(sources, chunk + entry))
                pairs[2 * entry], pairs[2 * entry + 1] = weight, size
                spread += size
            for panel in range(low, high, width):
                filled = min(width, high - panel)
                for lane in range(2 * width):
                    totals[lane] = 0.0
                new, held = count, pool
                if capacity:
                    new = min(count, source_bounds[segment] + fresh[segment] - chunk)
                    held = pool[origins[segment] + (panel - target_bounds[segment]) * capacity :]
                if new > 0:
                    pack_panel(points, targets, panel, filled, scratch)
                for start in range(0, new, TILE_ROWS):
                    height = min(TILE_ROWS, new - start)
                    fill_tile(points, points, sources, chunk + start, height, form, scratch)
                    for line in range(height if capacity else 0):
                        store(held, at(columns, chunk + start + line) * width, load(tile, line * width))
                    for run in range(0, height, RUN_LENGTH):
                        add_run(
                            tile, lines, pairs[2 * start :], run, min(run + RUN_LENGTH, height), totals, 0
                        )
                for run in range(max(new, 0), count, RUN_LENGTH):
                    add_run(held, columns[chunk:], pairs, run, min(run + RUN_LENGTH, count), totals, 0)
                for lane in range(filled):
                    size = relative * at(totals, width + lane) + absolute * spread
                    sums[panel + lane] += unit * at(totals, lane)
                    errors[panel + lane] += unit * size * at(slop, at(targets, panel + lane))


@compiled(allocates=False)
def fill_blocks(
    points: Any,
    form: Any,
    rows: Array,
    bounds: Array,
    layout: Any,
    part: int,
    parts: int,
    scratch: Any,
    out: Array,
) -> None:
    """Write each segment's Gram matrix at its start and stride in `out`: every `parts`-th panel of it.

    Only the lower triangle is computed; the upper is its mirror. Rows and columns are padded to whole vectors.
    """
    starts, strides = layout
    tile, members = scratch[1], scratch[3]
    width = lanes(tile)
    tile_rows = members[2 * width :]
    for line in range(TILE_ROWS):
        tile_rows[line] = line * width
    for segment in range(len(bounds) - 1):
        base, size = bounds[segment], bounds[segment + 1] - bounds[segment]
        origin, stride = starts[segment], strides[segment]
        for panel in range(part * width, size, parts * width):
            pack_panel(points, rows, base + panel, min(width, size - panel), scratch)
            padded = (size + width - 1) // width * width
            for start in range(panel, size, TILE_ROWS):
                height = min(TILE_ROWS, size - start)
                fill_tile(points, points, rows, base + start, height, form, scratch)
                for line in range(min(TILE_ROWS, padded - start)):
                    store(tile, line * width, load(tile, min(line, height - 1) * width))
                    store(out, origin + (start + line) * stride + panel, load(tile, line * width))
                for lane in range(0, width, 8):
                    for line in range(max(0, panel + width - start), min(TILE_ROWS, padded - start), 8):
                        corner = origin + (panel + lane) * stride + start + line
                        transpose_square(tile, lane, out, corner, stride, tile_rows[line:])


@compiled(allocates=False)
def expansion_sums(
    queries: Any,
    points: Any,
    form: Any,
    numbers: Array,
    runs: Any,
    span: Any,
    scratch: Any,
    totals: Array,
    out: Any,
) -> None:
    """K[queries, points] · W and its error, over a `span` of whole tiles. `runs` lists the sparse W tile by tile."""
    tile_runs, run_bounds, run_columns, lines, pairs, spreads = runs
    sums, errors = out
    tile, relative, absolute = scratch[1], form[4], form[5]
    width, (first, end) = lanes(tile), span
    for panel in range(0, sums.shape[0], width):
        filled = min(width, sums.shape[0] - panel)
        pack_panel(queries, numbers, panel, filled, scratch)
        for entry in range(len(totals)):
            totals[entry] = 0.0
        for start in range(first, end, TILE_ROWS):
            fill_tile(queries, points, numbers, start, min(TILE_ROWS, end - start), form, scratch)
            for run in range(tile_runs[start // TILE_ROWS], tile_runs[start // TILE_ROWS + 1]):
                to = 2 * width * at(run_columns, run)
                add_run(tile, lines, pairs, at(run_bounds, run), at(run_bounds, run + 1), totals, to)
        for lane in range(filled):
            slop = at(queries[5], panel + lane)
            for column in range(sums.shape[1]):
                sums[panel + lane, column] = at(totals, 2 * width * column + lane)
                size = at(totals, 2 * width * column + width + lane)
                errors[panel + lane, column] = slop * (relative * size + absolute * at(spreads, column))
