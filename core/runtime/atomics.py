"""Counters that threads share inside a kernel."""

from typing import Any

from numba import types
from numba.extending import intrinsic


def _cell(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of cells[index], from an intrinsic's first two arguments."""
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


@intrinsic
def read(_: Any, cells: Any, index: Any) -> Any:
    """Read an int64 cell atomically. All that another thread wrote before it changed the cell is then visible."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, signature, values), "acquire", 8)

    return types.int64(cells, types.intp), generate


@intrinsic
def swap(_: Any, cells: Any, index: Any, old: Any, new: Any) -> Any:
    """Put `new` in a cell if it still holds `old`, and say whether it did."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        outcome = builder.cmpxchg(_cell(context, builder, signature, values), values[2], values[3], "seq_cst")
        return builder.extract_value(outcome, 1)

    return types.boolean(cells, types.intp, types.int64, types.int64), generate
