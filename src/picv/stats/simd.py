"""A 64-byte vector type for numba, with arithmetic operators.

It lowers to LLVM's portable vectors, which become AVX-512, AVX2 or NEON as the processor allows.
Writing vectors out fixes the order of every sum, so results do not depend on `fastmath` or on
what the optimiser chooses to unroll. A scalar operand is copied to all lanes.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from picv.stats.routines import inlined

type Vec = Any  # a vector, in annotations
type Pointer = Any  # what `vectors` and `scalars` return: indexed without bounds or negative indices
LANES = 8  # float64 or uint64 values in a vector
WIDE = 16  # float32 or int32 values in a vector
_I32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.count = 512 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _builtin(typer: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from a rule for its result's type and `emit(context, builder, signature, *args)`."""

    def define(emit: Callable[..., Any]) -> Any:
        def resolve(*args: Any) -> Any:
            return typer(*args)(*args), lambda c, b, signature, values: emit(c, b, signature, *values)

        by_arity = {
            1: lambda _, a: resolve(a),
            2: lambda _, a, b: resolve(a, b),
            3: lambda _, a, b, c: resolve(a, b, c),
            4: lambda _, a, b, c, d: resolve(a, b, c, d),
        }
        definition = by_arity[emit.__code__.co_argcount - 3]
        definition.__name__, definition.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(definition)

    return define


def _widest(*args: Any) -> Any:
    return next((arg for arg in args if isinstance(arg, Vector)), types.float64)


def _coerce(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    if source == target or not isinstance(target, Vector):
        return context.cast(builder, value, source, target)
    empty = ir.Constant(context.get_value_type(target), ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, source, target.dtype), _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, target.count), None))


def _operands(context: Any, builder: Any, signature: Any, *values: Any) -> list[Any]:
    """The last `len(values)` arguments, each as the result's type."""
    sources = signature.args[-len(values) :]
    target = signature.return_type
    return [_coerce(context, builder, v, source, target) for v, source in zip(values, sources, strict=True)]


def _llvm(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    signature = ir.FunctionType(kind, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _define_operator(function: Any, on_floats: str, on_integers: str) -> None:
    @type_callable(function)
    def _type(context: Any) -> Any:
        return lambda a, b: _widest(a, b) if isinstance(_widest(a, b), Vector) else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, *values)
        if isinstance(signature.return_type.dtype, types.Float):
            return getattr(builder, on_floats)(*operands)
        return getattr(builder, on_integers)(*operands)

    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *pair)(lower)


for _name, _on_floats, _on_integers in (
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("and", "", "and_"),
    ("or", "", "or_"),
    ("xor", "", "xor"),
    ("lshift", "", "shl"),
    ("rshift", "", "lshr"),
):
    _define_operator(getattr(operator, f"__{_name}__"), _on_floats, _on_integers)
    _define_operator(getattr(operator, f"__i{_name}__"), _on_floats, _on_integers)


def _address(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, array).data
    return builder.gep(data, [context.cast(builder, offset, signature.args[1], types.intp)])


@_builtin(lambda array, offset: types.CPointer(array.dtype))
def scalars(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    """A contiguous array's elements, flat, from element `offset`."""
    return _address(context, builder, signature, array, offset)


@_builtin(lambda array, offset: types.CPointer(Vector(array.dtype)))
def vectors(context: Any, builder: Any, signature: Any, array: Any, offset: Any) -> Any:
    """The same as whole vectors. The address must be a multiple of 64: see `jit.scratch`."""
    address = _address(context, builder, signature, array, offset)
    return builder.bitcast(address, context.get_value_type(signature.return_type))


@_builtin(lambda like, value: _widest(like))
def splat(context: Any, builder: Any, signature: Any, like: Any, value: Any) -> Any:
    """`value` in every lane of a vector of `like`'s type."""
    return _operands(context, builder, signature, value)[0]


@_builtin(_widest)
def fma(context: Any, builder: Any, signature: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c."""
    return _llvm(builder, "fmuladd", *_operands(context, builder, signature, a, b, c))


@_builtin(_widest)
def fms(context: Any, builder: Any, signature: Any, a: Any, b: Any, c: Any) -> Any:
    """c - a * b."""
    a, b, c = _operands(context, builder, signature, a, b, c)
    return _llvm(builder, "fmuladd", builder.fneg(a), b, c)


@_builtin(_widest)
def sqrt(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    return _llvm(builder, "sqrt", a)


@_builtin(_widest)
def absolute(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    return _llvm(builder, "fabs", a)


@_builtin(_widest)
def if_above(context: Any, builder: Any, signature: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a > b, else `otherwise` (so also where either is NaN)."""
    a, b, then, otherwise = _operands(context, builder, signature, a, b, then, otherwise)
    return builder.select(builder.fcmp_ordered(">", a, b), then, otherwise)


@_builtin(_widest)
def larger(context: Any, builder: Any, signature: Any, a: Any, b: Any) -> Any:
    """The larger of the two; `b` where either is NaN."""
    a, b = _operands(context, builder, signature, a, b)
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_builtin(_widest)
def pick(context: Any, builder: Any, signature: Any, bits: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes whose bit is set in the integer `bits`, else `otherwise`."""
    count = signature.return_type.count
    narrow = builder.trunc(bits, ir.IntType(count))
    mask = builder.bitcast(narrow, ir.VectorType(ir.IntType(1), count))
    return builder.select(mask, *_operands(context, builder, signature, then, otherwise))


@_builtin(lambda a, b, then, otherwise: _widest(then, otherwise))
def if_equal(context: Any, builder: Any, signature: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where the integer lanes of `a` equal `b`, else `otherwise`."""
    same = builder.icmp_unsigned("==", a, _coerce(context, builder, b, signature.args[1], signature.args[0]))
    return builder.select(same, *_operands(context, builder, signature, then, otherwise))


def _lanes(builder: Any, value: Any, first: int, count: int, following: Any = None) -> Any:
    """`count` consecutive lanes of `value` and then `following`."""
    chosen = ir.Constant(ir.VectorType(_I32, count), list(range(first, first + count)))
    return builder.shuffle_vector(value, value if following is None else following, chosen)


def _permute(builder: Any, table: Any, index: Any) -> Any:
    """LLVM makes this one instruction where the vectors fit a register."""
    result, index = table, builder.and_(index, ir.Constant(index.type, table.type.count - 1))
    for lane in map(_I32, range(table.type.count)):
        entry = builder.extract_element(table, builder.extract_element(index, lane))
        result = builder.insert_element(result, entry, lane)
    return result


@_builtin(lambda table, index: table)
def look_up(context: Any, builder: Any, signature: Any, table: Any, index: Any) -> Any:
    """The lanes of a float32 `table` that the lowest four bits of the int32 lanes of `index` name."""
    features = context.codegen().magic_tuple()[2].split(",")
    if "+avx512f" in features or "+avx2" not in features:
        return _permute(builder, table, index)
    halves = []  # an AVX2 register holds half of each
    for part in (_lanes(builder, index, first, LANES) for first in (0, LANES)):
        low, high = (_permute(builder, _lanes(builder, table, first, LANES), part) for first in (0, LANES))
        is_high = builder.icmp_signed("<", builder.shl(part, ir.Constant(part.type, 28)), ir.Constant(part.type, 0))
        halves.append(builder.select(is_high, high, low))
    return _lanes(builder, halves[0], 0, WIDE, halves[1])


@_builtin(lambda a: Vector(types.int32))
def split_words(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    """Each uint64 lane as two int32 lanes, the low half first."""
    return builder.bitcast(a, context.get_value_type(signature.return_type))


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        value = combine(_lanes(builder, value, 0, half), _lanes(builder, value, half, half))
    return builder.extract_element(value, _I32(0))


@_builtin(lambda a: a.dtype)
def total(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    """The sum of the lanes."""
    return _fold(builder, a, builder.fadd if isinstance(signature.return_type, types.Float) else builder.add)


@_builtin(lambda a: a.dtype)
def largest(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    """The largest lane of floats."""
    return _fold(builder, a, lambda x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))


@_builtin(lambda a, lane: a.dtype)
def lane_of(context: Any, builder: Any, signature: Any, a: Any, lane: Any) -> Any:
    return builder.extract_element(a, lane)


@_builtin(lambda a, half: Vector(types.float64))
def widen(context: Any, builder: Any, signature: Any, a: Any, half: Any) -> Any:
    """The lower (0) or upper (1) eight lanes of an int32 vector, as float64."""
    low, high = (_lanes(builder, a, first, LANES) for first in (0, LANES))
    chosen = builder.select(cgutils.is_true(builder, half), high, low)
    return builder.sitofp(chosen, context.get_value_type(signature.return_type))


@_builtin(lambda a: a)
def popcount(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    return _llvm(builder, "ctpop", a)


@_builtin(lambda a: types.int64)
def lowest_bit(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    """The index of a word's lowest set bit; 64 if there is none."""
    return builder.cttz(a, cgutils.false_bit)


@_builtin(lambda a: Vector(types.uint64 if a.dtype == types.float64 else types.float64))
def _recast(context: Any, builder: Any, signature: Any, a: Any) -> Any:
    """A float64 vector's bits as uint64, or back."""
    return builder.bitcast(a, context.get_value_type(signature.return_type))


@inlined
def to_float(counts: Vec) -> Vec:
    """uint64 lanes under 2^52 as float64."""
    return _recast(counts | 0x4330000000000000) - 2.0**52


_LN2 = math.log(2)
_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
_EXP_SERIES = tuple(1 / math.factorial(k) for k in range(11))
_LOG_SERIES = tuple(2 / k for k in range(17, 0, -2))
_SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


@inlined
def exp(x: Vec) -> Vec:
    """exp of float64 lanes in [-700, 700], to a relative 3e-13."""
    rounded = fma(x, 1 / _LN2, _ROUNDER)
    rest = fms(rounded - _ROUNDER, _LN2, x)
    c, square = _EXP_SERIES, rest * rest
    fourth = square * square  # Estrin's scheme: a third as many steps must wait for one another as in Horner's
    low = fma(fma(rest, c[3], c[2]), square, rest + 1.0)
    middle = fma(fma(rest, c[7], c[6]), square, fma(rest, c[5], c[4]))
    value = fma(fma(fma(square, c[10], fma(rest, c[9], c[8])), fourth, middle), fourth, low)
    return _recast(_recast(value) + (_recast(rounded) << 52))


@inlined
def log(x: Vec) -> Vec:
    """log of positive, normal float64 lanes, to 1e-15."""
    bits = _recast(x)
    biased = (bits + ((1023 << 52) - _SQRT_HALF_BITS)) >> 52
    fraction = _recast(bits - ((biased - 1023) << 52))  # between sqrt(1/2) and sqrt(2)
    power = _recast(biased | _recast(splat(x, 2.0**52))) - (2.0**52 + 1023)
    ratio = (fraction - 1.0) / (fraction + 1.0)
    value = splat(x, 0.0)
    for coefficient in _LOG_SERIES:
        value = fma(value, ratio * ratio, coefficient)
    return fma(power, _LN2, value * ratio)
