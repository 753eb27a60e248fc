"""A numba type for a vector of WIDTH float32 values, called lanes, which stays in the processor's registers.

In a plain loop the compiler decides whether values stay in registers, and with K known only at run time they do not.
These are LLVM's portable vectors, which become AVX-512, AVX2 or NEON instructions.
"""

import itertools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from whichk.core.runtime import codegen

# Two registers' worth: enough independent work to hide the latency of a multiply-add.
WIDTH = 32 if codegen.has_avx512() else 16

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_FLAGS = ("contract", "nsz")


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(f"Lanes{WIDTH}")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


lanes = _Lanes()


def _splat(builder: Any, scalar: Any, vector: ir.VectorType) -> Any:
    """A vector with `scalar` in every lane."""
    first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, vector(ir.Undefined), _INTS(None))


def _widen(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The operands as float vectors. A plain number is broadcast to every lane."""
    return [
        value if kind == lanes else _splat(builder, context.cast(builder, value, kind, types.float32), _FLOATS)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _define(function: Callable[..., Any], emit: Callable[..., Any], widen: Callable[..., Any] = _widen) -> None:
    """Extend a function of two numbers to vectors. A plain number is broadcast to every lane.

    The instruction is emitted in place. With `overload`, each use would be a function to compile.
    """
    type_callable(function)(lambda _: lambda a, b: lanes if lanes in (a, b) else None)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *widen(context, builder, signature.args, values))

    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *kinds)(generate)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS)


def _extreme(comparison: str) -> Callable[..., Any]:
    """Make a maximum or minimum. It returns its second argument where the first is NaN, so clipping removes a NaN."""
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def larger(a: Any, b: Any) -> Any:
    return max(a, b)


def smaller(a: Any, b: Any) -> Any:
    return min(a, b)


for _function, _emit in {
    operator.add: _arithmetic("fadd"),
    operator.iadd: _arithmetic("fadd"),
    operator.sub: _arithmetic("fsub"),
    operator.mul: _arithmetic("fmul"),
    operator.truediv: _arithmetic("fdiv"),
    larger: _extreme(">"),
    smaller: _extreme("<"),
}.items():
    _define(_function, _emit)


def _words(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """Treat the operands as vectors of 32-bit words. A plain integer is broadcast to every lane."""
    return [
        builder.bitcast(value, _INTS)
        if kind == lanes
        else _splat(builder, context.cast(builder, value, kind, types.uint32), _INTS)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _on_bits(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.bitcast(getattr(builder, instruction)(a, b), _FLOATS)


for _name, _instruction in {"and_": "and_", "xor": "xor", "lshift": "shl", "rshift": "lshr"}.items():
    _define(getattr(operator, _name), _on_bits(_instruction), _words)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of a row of WIDTH floats, from an intrinsic's first two arguments: the array and the row."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    row = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(array.data, _FLOATS.as_pointer()), [row])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """One row of a C-ordered float32 array that is read as rows × WIDTH."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4, typ=_FLOATS)

    return lanes(array, row), generate


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write a vector to the row that `load` would read."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,) = _widen(context, builder, signature.args[2:], values[2:])
        builder.store(vector, _address(context, builder, signature, values), align=4)

    return types.none(array, row, value), generate


@intrinsic
def item(_: Any, array: Any, position: Any) -> Any:
    """`array.flat[position]` of a C-ordered array, without the check for a negative position."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.load(builder.gep(data, [values[1]]))

    return array.dtype(array, types.intp), generate


@intrinsic
def transposed(_: Any, words: Any) -> Any:
    """Transpose a matrix of bits: bit j of lane i becomes bit i of lane j.

    Each stage swaps the off-diagonal corners of every square, from the largest squares to the smallest.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, size = builder.bitcast(values[0], _INTS), WIDTH
        while size := size // 2:
            low = sum(1 << bit for bit in range(32) if not bit & size)
            other = builder.shuffle_vector(x, x, _INTS([lane ^ size for lane in range(WIDTH)]))
            turns = [32 - size if lane & size else size for lane in range(WIDTH)]
            turned = builder.or_(builder.shl(other, _INTS(turns)), builder.lshr(other, _INTS([32 - t for t in turns])))
            taken = _INTS([low if lane & size else low << size for lane in range(WIDTH)])
            x = builder.xor(x, builder.and_(builder.xor(x, turned), taken))
        return builder.bitcast(x, _FLOATS)

    return lanes(words), generate


@intrinsic
def clear(_: Any, array: Any, position: Any) -> Any:
    """1 in each lane whose bit is clear in `array.flat[position]`, and 0 in the others.

    Without AVX-512's masks, a table is quickest.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        bits = builder.load(builder.bitcast(builder.gep(data, [values[1]]), ir.IntType(WIDTH).as_pointer()))
        if WIDTH == 32:
            mask = builder.bitcast(bits, ir.VectorType(ir.IntType(1), WIDTH))
            return builder.select(mask, _FLOATS([0.0] * WIDTH), _FLOATS([1.0] * WIDTH))
        if "clear" not in builder.module.globals:
            eight = ir.VectorType(ir.FloatType(), 8)
            rows = [eight([float(~byte >> lane & 1) for lane in range(8)]) for byte in range(256)]
            codegen.global_constant(builder, "clear", ir.ArrayType(eight, 256)(rows))
        table, word = builder.module.globals["clear"], builder.zext(bits, codegen.intp_t)
        parts = builder.and_(word, word.type(255)), builder.lshr(word, word.type(8))
        halves = [builder.load(builder.gep(table, [word.type(0), part])) for part in parts]
        return builder.shuffle_vector(*halves, _INTS(list(range(WIDTH))))

    return lanes(array, types.intp), generate


@intrinsic
def prefetch(_: Any, array: Any, row: Any) -> Any:
    """Ask for a row that `load` will soon need. It may lie outside the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = ir.IntType(32)
        start = builder.bitcast(_address(context, builder, signature, values), codegen.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [start.type, number, number, number])
        fetch = codegen.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for offset in (*range(0, 4 * WIDTH, 64), 4 * WIDTH - 4):
            builder.call(fetch, [builder.gep(start, [number(offset)]), number(0), number(3), number(1)])

    return types.none(array, row), generate


@intrinsic
def frexp(_: Any, value: Any) -> Any:
    """(m, e) with |value| = m · 2**e and m in [1, 2)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        raw = builder.bitcast(values[0], _INTS)
        mantissa = builder.or_(builder.and_(raw, _INTS([0x007FFFFF] * WIDTH)), _INTS([127 << 23] * WIDTH))
        biased = builder.and_(builder.lshr(raw, _INTS([23] * WIDTH)), _INTS([255] * WIDTH))
        exponent = builder.sitofp(builder.sub(biased, _INTS([127] * WIDTH)), _FLOATS)
        return codegen.pack_array(builder, [builder.bitcast(mantissa, _FLOATS), exponent])

    return types.UniTuple(lanes, 2)(value), generate


@intrinsic
def load_words(_: Any, array: Any, row: Any) -> Any:
    """One row of a C-ordered array of bytes, each widened to a word. With a third axis, three bytes make a word."""
    size = 3 if array.ndim == 3 else 1

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        stored = ir.VectorType(ir.IntType(8), size * WIDTH)
        start = builder.gep(data, [builder.mul(values[1], values[1].type(size * WIDTH))])
        row = builder.load(builder.bitcast(start, stored.as_pointer()), align=1, typ=stored)
        # The place just past the row is the first of a vector of zeros.
        places = [size * lane + byte if byte < size else size * WIDTH for lane in range(WIDTH) for byte in range(4)]
        order = ir.VectorType(ir.IntType(32), len(places))(places)
        return builder.bitcast(builder.shuffle_vector(row, stored(None), order), _FLOATS)

    return lanes(array, types.intp), generate


@intrinsic
def as_number(_: Any, words: Any) -> Any:
    """The value of each word as an integer."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(values[0], _INTS), _FLOATS)

    return lanes(words), generate


@intrinsic
def sign_mask(_: Any, words: Any) -> Any:
    """Each word with all its bits set to its highest one."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(builder.ashr(builder.bitcast(values[0], _INTS), _INTS([31] * WIDTH)), _FLOATS)

    return lanes(words), generate


@intrinsic
def by_sign(_: Any, words: Any, if_set: Any, if_clear: Any) -> Any:
    """Each lane from one of two vectors, as its word's highest bit says."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.icmp_signed("<", builder.bitcast(values[0], _INTS), _INTS(None)), *values[1:])

    return lanes(words, if_set, if_clear), generate


# The three rounds of shuffles that transpose an 8 × 8 square: the distance between two rows, and what each becomes.
_ROUNDS = (
    (1, (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)),
    (2, (0, 1, 8, 9, 4, 5, 12, 13), (2, 3, 10, 11, 6, 7, 14, 15)),
    (4, (0, 1, 2, 3, 8, 9, 10, 11), (4, 5, 6, 7, 12, 13, 14, 15)),
)


@intrinsic
def transpose_rows(_: Any, array: Any, source: Any, target: Any) -> Any:
    """Write the transpose of the WIDTH rows from `source` to the WIDTH rows from `target`, in squares of eight."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        eight, across = ir.VectorType(ir.FloatType(), 8), WIDTH // 8
        old, new = (
            builder.bitcast(_address(context, builder, signature, (values[0], row)), eight.as_pointer())
            for row in values[1:]
        )
        for down, right in itertools.product(range(across), repeat=2):
            places = (builder.gep(old, [codegen.intp_t((8 * down + row) * across + right)]) for row in range(8))
            rows = [builder.load(place, align=4, typ=eight) for place in places]
            for distance, *picks in _ROUNDS:
                for row in (row for row in range(8) if not row & distance):
                    pair = rows[row], rows[row + distance]
                    rows[row], rows[row + distance] = (
                        builder.shuffle_vector(*pair, ir.VectorType(ir.IntType(32), 8)(list(each))) for each in picks
                    )
            for row, vector in zip((0, 2, 1, 3, 4, 6, 5, 7), rows, strict=True):
                builder.store(vector, builder.gep(new, [codegen.intp_t((8 * right + row) * across + down)]), align=4)

    return types.none(array, types.intp, types.intp), generate
