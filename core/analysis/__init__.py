"""One analysis behind the page, the command and Python."""

from typing import TYPE_CHECKING

from whichk.core.analysis.options import Options
from whichk.core.runtime.lazy import on_first_use

if TYPE_CHECKING:
    from whichk.core.analysis.comparison import Comparison, compare
    from whichk.core.analysis.result import Analysis
    from whichk.core.analysis.run import analyse
    from whichk.core.analysis.store import load, save

__all__ = ["Analysis", "Comparison", "Options", "analyse", "compare", "load", "save"]
__getattr__ = on_first_use(
    __name__,
    {
        "Analysis": "result",
        "Comparison": "comparison",
        "analyse": "run",
        "compare": "comparison",
        "load": "store",
        "save": "store",
    },
)
