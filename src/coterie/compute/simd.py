"""A SIMD vector for kernels, at the width of the host.

A vector has `LANES` lanes: two registers of 32-bit values or four of 64-bit ones, so one operation
keeps several pipes busy. For short rows and the ends of long ones, `load_short` gives `SHORT`
lanes of float64.

Vectors take + - * / and comparisons, with each other or with
a scalar. A comparison gives a mask, which takes & and |. Memory is addressed by flat position,
in a C-contiguous array or through a `pointer`, and is never bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_features = config.CPU_FEATURES
FEATURES = frozenset(
    (codegen.get_host_cpu_features() if _features is None else _features).split(",")
)
REGISTER_LANES = 16 if "+avx512bw" in FEATURES else 8 if "+avx2" in FEATURES else 4
LANES = 2 * REGISTER_LANES
SHORT = 4

# In annotations, these stand for values that exist only inside kernels.
Vector = Any
Pointer = Any

INT32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector_{lanes}_{dtype}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


MASK = VectorType(types.boolean)


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call to an LLVM intrinsic."""
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)


def shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """Emit a vector of the given lanes of `first` followed by `second`."""
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(list(lanes)))


def element_address(context: Any, builder: Any, kind: Any, memory: Any, position: Any) -> Any:
    """Emit the address of a flat position in an array or after a pointer."""
    if isinstance(kind, types.Array):
        if kind.layout != "C":
            raise TypeError("kernels address C-contiguous arrays only")
        memory = context.make_array(kind)(context, builder, memory).data
    return builder.gep(memory, [position])


def _suffix(vector: Any) -> str:
    return f"v{vector.type.count}{vector.type.element.intrinsic_name}"


def _as_vectors(context: Any, builder: Any, kinds: Any, values: Any, target: Any) -> list[Any]:
    vectors = []
    for kind, value in zip(kinds, values, strict=True):
        if not isinstance(kind, VectorType):
            scalar = context.cast(builder, value, kind, target.dtype)
            value = builder.insert_element(context.get_value_type(target)(None), scalar, INT32(0))
            value = shuffle(builder, value, value, [0] * target.lanes)
        vectors.append(value)
    return vectors


def _common_vector(*kinds: Any) -> VectorType | None:
    vectors = {kind for kind in kinds if isinstance(kind, VectorType)}
    return vectors.pop() if len(vectors) == 1 else None


def _is_float(vector: Any) -> bool:
    return not isinstance(vector.type.element, ir.IntType)


def _compare(builder: Any, symbol: str, a: Any, b: Any) -> Any:
    if not _is_float(a):
        return builder.icmp_signed(symbol, a, b)
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    @type_callable(function)
    def _type(_: Any) -> Any:
        return lambda a, b: (common := _common_vector(a, b)) and (result or common)

    @lower_builtin(function, VectorType, VectorType)
    @lower_builtin(function, VectorType, types.Number)
    @lower_builtin(function, types.Number, VectorType)
    def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target = _common_vector(*signature.args)
        return emit(builder, *_as_vectors(context, builder, signature.args, args, target))


def _define_arithmetic(name: str, for_floats: str, for_integers: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, for_floats if _is_float(a) else for_integers)(a, b)

    _define_operator(getattr(operator, f"__{name}__"), emit)
    _define_operator(getattr(operator, f"__i{name}__"), emit)


def _define_comparison(function: Any, symbol: str) -> None:
    _define_operator(function, lambda builder, a, b: _compare(builder, symbol, a, b), MASK)


_define_arithmetic("add", "fadd", "add")
_define_arithmetic("sub", "fsub", "sub")
_define_arithmetic("mul", "fmul", "mul")
_define_arithmetic("truediv", "fdiv", "sdiv")
_define_arithmetic("and", "and_", "and_")
_define_arithmetic("or", "or_", "or_")
_define_comparison(operator.lt, "<")
_define_comparison(operator.le, "<=")
_define_comparison(operator.gt, ">")
_define_comparison(operator.ge, ">=")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    target = _common_vector(*kinds)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature.args, args, target))

    return target and (target(*kinds), lower)


@intrinsic
def pointer(_: Any, memory: Any, position: Any) -> Any:
    """A raw pointer to a flat position. Indexing it skips the check for negative indices."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return element_address(context, builder, memory, *args)

    return types.CPointer(memory.dtype)(memory, types.intp), emit


@intrinsic
def load(_: Any, memory: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = element_address(context, builder, memory, *args)
        kind = context.get_value_type(signature.return_type)
        return builder.load(builder.bitcast(address, kind.as_pointer()), align=1)

    return VectorType(memory.dtype)(memory, types.intp), emit


@intrinsic
def load_short(_: Any, memory: Any, position: Any, end: Any) -> Any:
    """`SHORT` values as float64. Those from `end` on are not read, and come out as zero."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = element_address(context, builder, memory, *args[:2])
        kind = context.get_value_type(VectorType(memory.dtype, SHORT))
        counts = VectorType(types.int32, SHORT)
        left = _as_vectors(context, builder, [types.intp], [builder.sub(args[2], args[1])], counts)
        mask = builder.icmp_signed("<", left[0].type(list(range(SHORT))), left[0])
        name = f"llvm.masked.load.{_suffix(kind(None))}.p0"
        address = builder.bitcast(address, kind.as_pointer())
        values = call_llvm(builder, name, kind, address, INT32(1), mask, kind(None))
        return builder.fpext(values, ir.VectorType(ir.DoubleType(), SHORT))

    return VectorType(types.float64, SHORT)(memory, types.intp, types.intp), emit


@intrinsic
def store(_: Any, memory: Any, position: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = element_address(context, builder, memory, *args[:2])
        builder.store(args[2], builder.bitcast(address, args[2].type.as_pointer()), align=1)

    return types.void(memory, types.intp, VectorType(memory.dtype, vector.lanes)), emit


@intrinsic
def gather(_: Any, memory: Any, positions: Any) -> Any:
    """The values at the `LANES` positions that the pointer `positions` leads to."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Plain loads: gather instructions are slower on many processors.
        vector = context.get_value_type(signature.return_type)(None)
        for lane in range(LANES):
            position = builder.load(builder.gep(args[1], [INT32(lane)]))
            value = builder.load(element_address(context, builder, memory, args[0], position))
            vector = builder.insert_element(vector, value, INT32(lane))
        return vector

    return VectorType(memory.dtype)(memory, positions), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """The scalar in every lane."""
    target = VectorType(types.unliteral(scalar))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _as_vectors(context, builder, signature.args, args, target)[0]

    return target(scalar), emit


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2, ... as int32."""
    return VectorType(types.int32)(), lambda *_: ir.VectorType(INT32, LANES)(list(range(LANES)))


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Integer or float lanes as `np.float32` or `np.float64`."""
    target = VectorType(dtype.instance_type, vector.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_value_type(target)
        if not _is_float(args[0]):
            return builder.sitofp(args[0], kind)
        widening = target.dtype.bitwidth > vector.dtype.bitwidth
        return (builder.fpext if widening else builder.fptrunc)(args[0], kind)

    return target(vector, dtype), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the processor can."""

    def emit(builder: Any, *args: Any) -> Any:
        return call_llvm(builder, f"llvm.fmuladd.{_suffix(args[0])}", args[0].type, *args)

    return _lanewise(emit, a, b, c)


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c with one rounding on every processor, for vectors or float64 scalars."""
    if _common_vector(a, b, c) is None:
        scalar = types.float64
        return scalar(scalar, scalar, scalar), lambda _, builder, __, args: builder.fma(*args)

    def emit(builder: Any, *args: Any) -> Any:
        return call_llvm(builder, f"llvm.fma.{_suffix(args[0])}", args[0].type, *args)

    return _lanewise(emit, a, b, c)


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(builder: Any, a: Any) -> Any:
        return call_llvm(builder, f"llvm.sqrt.{_suffix(a)}", a.type, a)

    return _lanewise(emit, vector)


@intrinsic
def rounded(_: Any, vector: Any) -> Any:
    """To the nearest whole number."""

    def emit(builder: Any, a: Any) -> Any:
        return call_llvm(builder, f"llvm.rint.{_suffix(a)}", a.type, a)

    return _lanewise(emit, vector)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The smaller in each lane; `b` where either is NaN."""
    return _lanewise(lambda builder, x, y: builder.select(_compare(builder, "<", x, y), x, y), a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger in each lane; `b` where either is NaN."""
    return _lanewise(lambda builder, x, y: builder.select(_compare(builder, ">", x, y), x, y), a, b)


@intrinsic
def where(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    target = _common_vector(then, otherwise)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choices = _as_vectors(context, builder, signature.args[1:], args[1:], target)
        return builder.select(args[0], *choices)

    return target and (target(MASK, then, otherwise), emit)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(MASK), emit


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    """The position of the lowest set bit of a non-zero integer."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), emit


def _fold(combine: Callable[..., Any], vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) > 0:
            low = shuffle(builder, value, value, range(half))
            value = combine(builder, low, shuffle(builder, value, value, range(half, 2 * half)))
        return builder.extract_element(value, INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, in a fixed order."""
    return _fold(
        lambda builder, a, b: (builder.fadd if _is_float(a) else builder.add)(a, b), vector
    )


@intrinsic
def smallest(_: Any, vector: Any) -> Any:
    return _fold(lambda builder, a, b: builder.select(_compare(builder, "<", a, b), a, b), vector)


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    return _fold(lambda builder, a, b: builder.select(_compare(builder, ">", a, b), a, b), vector)
