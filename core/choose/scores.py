"""Another documented place from which to import `needs`, which is defined in `core/sweep/scores.py`."""

from whichk.core.runtime.lazy import on_first_use

__getattr__ = on_first_use("whichk.core.sweep", {"needs": "scores"})
