"""Sweeps: many simulated data sets over a grid of settings, to find where each criterion picks the true K.

A map is the grid over two settings, its x and y axes, with all others fixed. A line is one row of a map, along x. A
boundary is a value of x at which a criterion turns from right to wrong, or back.

`whichk --help` reads a sweep's defaults, so whatever needs NumPy is imported on first use.
"""

from typing import TYPE_CHECKING

from whichk.core.runtime.lazy import on_first_use
from whichk.core.sweep.axes import ratio_grid
from whichk.core.sweep.design import TRUE_K, Design, Setting

if TYPE_CHECKING:
    from whichk.core.sweep.rows import Row, fit_setting, merged
    from whichk.core.sweep.run import sweep

__all__ = ["TRUE_K", "Design", "Row", "Setting", "fit_setting", "merged", "ratio_grid", "sweep"]
__getattr__ = on_first_use(__name__, {"Row": "rows", "fit_setting": "rows", "merged": "rows", "sweep": "run"})
