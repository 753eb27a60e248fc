"""SIMD vectors with one lane (element) for each chain, and a way to write functions of them as plain arithmetic.

A chain must not depend on the processor, so there are always LANES lanes, however many registers that takes, and
only operations that IEEE 754 defines to the bit: no fused multiply-add, no approximation, no reordering. The
vectors of `whichk.core.runtime.simd` promise none of that.

A `traced` function is run once, while a kernel is compiled, on `Value`s that emit LLVM instructions. Tracing
is almost free, whereas numba would take seconds to type and inline the same code.
"""

import operator
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from whichk.core.runtime import codegen
from whichk.core.runtime.aligned import aligned_zeros
from whichk.core.runtime.jit import kernel

F = TypeVar("F", bound=Callable[..., Any])

LANES = 16
FLOATS, WORDS, DOUBLES = (ir.VectorType(each, LANES) for each in (ir.FloatType(), ir.IntType(32), ir.DoubleType()))

# The decorator for the sampler's kernels, whose arithmetic numba may not reorder or approximate.
exact: Callable[[Callable[..., Any]], Any] = partial(kernel, fastmath=False, **codegen.NO_ALLOCATION)


def rows(count: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """count × LANES zeros, with no row across two cache lines."""
    return aligned_zeros((count, LANES), dtype)


class Value:
    """A vector of floats, 32-bit words or flags. In arithmetic, a Python number is broadcast to every lane."""

    def __init__(self, builder: Any, code: Any) -> None:
        self.builder, self.code = builder, code

    def like(self, other: Any) -> Any:
        """The LLVM value of `other`. A Python number becomes a vector of this value's type."""
        if isinstance(other, Value):
            return other.code
        return self.code.type([float(other) if self.code.type == FLOATS else other] * LANES)

    def emit(self, instruction: str, *operands: Any) -> "Value":
        return Value(self.builder, getattr(self.builder, instruction)(*operands))

    def call(self, name: str) -> "Value":
        function = codegen.get_or_insert_function(
            self.builder.module, ir.FunctionType(FLOATS, [FLOATS]), f"llvm.{name}.v{LANES}f32"
        )
        return self.emit("call", function, [self.code])


def _arithmetic(instruction: str, swapped: bool) -> Callable[[Value, Any], Value]:
    def method(self: Value, other: Any) -> Value:
        operands = (self.like(other), self.code) if swapped else (self.code, self.like(other))
        return self.emit("f" + instruction if self.code.type == FLOATS else instruction, *operands)

    return method


def _comparison(sign: str) -> Callable[[Value, Any], Value]:
    return lambda self, other: self.emit("fcmp_ordered", sign, self.code, self.like(other))


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
_BITWISE = {"and": "and_", "or": "or_", "xor": "xor", "lshift": "shl", "rshift": "ashr"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
for _name, _instruction in (_ARITHMETIC | _BITWISE).items():
    setattr(Value, f"__{_name}__", _arithmetic(_instruction, swapped=False))
    setattr(Value, f"__r{_name}__", _arithmetic(_instruction, swapped=True))
for _name, _sign in _COMPARISONS.items():
    setattr(Value, f"__{_name}__", _comparison(_sign))


class _Vector(types.Type):
    def __init__(self, code: ir.VectorType) -> None:
        self.code = code
        super().__init__(f"Chains{code}")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.code)


def _splat(builder: Any, scalar: Any) -> Value:
    first = builder.insert_element(FLOATS(ir.Undefined), scalar, WORDS.element(0))
    return Value(builder, builder.shuffle_vector(first, FLOATS(ir.Undefined), WORDS(None)))


def _from_kernel(context: Any, builder: Any, kind: Any, code: Any) -> Any:
    """Convert a kernel's argument for a traced function: an array to its address, and a float to a vector."""
    if isinstance(kind, types.BaseTuple):
        return tuple(
            _from_kernel(context, builder, each, builder.extract_value(code, i)) for i, each in enumerate(kind)
        )
    if isinstance(kind, types.Array):
        element = context.get_data_type(kind.dtype)
        address = context.make_array(kind)(context, builder, code).data
        return Value(builder, builder.bitcast(address, ir.VectorType(element, LANES).as_pointer()))
    if isinstance(kind, types.Float):
        return _splat(builder, context.cast(builder, code, kind, types.float32))
    return Value(builder, code)


def _kind(result: Any) -> Any:
    if isinstance(result, tuple):
        return types.BaseTuple.from_types([_kind(each) for each in result])
    if result is None:
        return types.none
    return _Vector(result.code.type) if isinstance(result.code.type, ir.VectorType) else types.boolean


def _to_kernel(context: Any, builder: Any, result: Any) -> Any:
    """Convert a traced function's result back for the kernel."""
    if isinstance(result, tuple):
        return context.make_tuple(builder, _kind(result), [_to_kernel(context, builder, each) for each in result])
    return context.get_dummy_value() if result is None else result.code


def _generator(function: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, codes: Any) -> Any:
        arguments = map(partial(_from_kernel, context, builder), signature.args, codes)
        return _to_kernel(context, builder, function(*arguments))

    return generate


def _result_kind(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    """The numba type of a traced function's result, found by tracing it once and discarding the code."""
    context = codegen.target_context()
    trial = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), map(context.get_value_type, kinds)), "trial")
    builder = ir.IRBuilder(trial.append_basic_block())
    return _kind(function(*map(partial(_from_kernel, context, builder), kinds, trial.args)))


def traced(function: F) -> F:
    """Let kernels call a function of `Value`s, or of tuples of them. Other traced functions call it as it is."""
    known: dict[tuple[Any, ...], Any] = {}

    @wraps(function)
    def typer(*kinds: Any) -> Any:
        if kinds not in known:
            known[kinds] = _result_kind(function, kinds)
        return known[kinds]

    type_callable(function)(lambda _: typer)
    lower_builtin(function, types.VarArg(types.Any))(_generator(function))
    return function


def _extend(function: Callable[[Any, Any], Any]) -> None:
    """Let kernels use an operator between vectors, or a vector and a float."""

    def typer(a: Any, b: Any) -> Any:
        mixed = {type(a), type(b)}
        return _result_kind(function, (a, b)) if _Vector in mixed and mixed <= {_Vector, types.Float} else None

    type_callable(function)(lambda _: typer)
    for pair in ((_Vector, _Vector), (_Vector, types.Float), (types.Float, _Vector)):
        lower_builtin(function, *pair)(_generator(function))


for _name in (*_ARITHMETIC, "and_", *_COMPARISONS):
    _extend(getattr(operator, _name))


@traced
def load(array: Any, row: Any) -> Any:
    return array.emit("load", array.builder.gep(array.code, [row.code]), "", 4)


@traced
def store(array: Any, row: Any, value: Any) -> None:
    array.builder.store(value.code, array.builder.gep(array.code, [row.code]), align=4)


@traced
def add_to(array: Any, row: Any, value: Any) -> None:
    """Add floats to a row of float32 or of float64."""
    old = load(array, row)
    more = value.emit("fpext", value.code, DOUBLES) if old.code.type == DOUBLES else value
    store(array, row, old.emit("fadd", old.code, more.code))


@traced
def everywhere(number: Any) -> Any:
    """Broadcast a float to every lane."""
    return number


@traced
def where(mask: Any, yes: Any, no: Any) -> Any:
    if isinstance(yes, tuple):
        return tuple(where(mask, *pair) for pair in zip(yes, no, strict=True))
    template = yes if isinstance(yes, Value) else no
    return mask.emit("select", mask.code, template.like(yes), template.like(no))


@traced
def larger(a: Any, b: Any) -> Any:
    return where(a > b, a, b)


@traced
def anywhere(mask: Any) -> Any:
    """Whether `mask` is true in any lane."""
    word = ir.IntType(LANES)
    return mask.emit("icmp_unsigned", "!=", mask.builder.bitcast(mask.code, word), word(0))


@traced
def sqrt(x: Any) -> Any:
    return x.call("sqrt")


def bits_of(x: Any) -> Any:
    return x.emit("bitcast", x.code, WORDS)


def from_bits(word: Any) -> Any:
    return word.emit("bitcast", word.code, FLOATS)


def top_bits(word: Any, count: int) -> Any:
    return word.emit("lshr", word.code, word.like(32 - count))


@traced
def as_float(word: Any) -> Any:
    """The word's value as a signed integer."""
    return word.emit("sitofp", word.code, FLOATS)
