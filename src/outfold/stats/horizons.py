"""A metric by how far ahead the forecast was."""

import numpy as np

from outfold.core.arrays import Array, RowSets, encode
from outfold.core.errors import OutfoldError
from outfold.core.losses import LossTable
from outfold.core.metric import Cells


def horizon_columns(table: LossTable) -> dict[str, Array]:
    """Horizon 1 is the first distinct time that a split tests."""
    layout, metric = table.layout, table.metric
    if layout.design.kind != "rolling":
        raise OutfoldError("Horizons need a plan that goes forward in time. Use RollingOrigin.")
    if metric.aggregation == "fold":
        raise OutfoldError(f"{metric.name} exists per split only. Use a metric such as log_loss.")
    tested = layout.tested
    times = tested.rows if layout.times is None else layout.times[tested.rows]
    first = np.minimum.reduceat(times, tested.offsets[:-1])
    horizons, codes = encode(times - np.repeat(first, tested.sizes) + 1)
    sets = RowSets.by_label(codes, len(horizons))
    cells = Cells(layout.cells.truth[sets.rows], table.row_weights[sets.rows], sets.offsets)
    sums = metric.tally(table.outputs.pick(slice(None), sets.rows), cells)[0]
    with np.errstate(all="ignore"):
        scores = metric.value(sums / cells.totals[:, None])
    return {"horizon": horizons, "rows": sets.sizes, metric.name: scores}
