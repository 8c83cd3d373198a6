"""The machine operations that distance tiles need beyond plain vector arithmetic."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from coterie.compute.simd import (
    FEATURES,
    INT32,
    LANES,
    REGISTER_LANES,
    VectorType,
    call_llvm,
    shuffle,
)

_WORDS = VectorType(types.int32)
# A table of up to this many floats is quicker to search in registers than lane by lane.
REGISTER_TABLE = 32 if "+avx2" in FEATURES else 0
_PAIR_PRODUCT = (
    "llvm.x86.avx512.pmaddw.d.512"
    if "+avx512bw" in FEATURES
    else "llvm.x86.avx2.pmadd.wd"
    if "+avx2" in FEATURES
    else None
)


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        lanes = range(2 * parts[0].type.count)
        parts = [shuffle(builder, parts[i], parts[i + 1], lanes) for i in range(0, len(parts), 2)]
    return parts[0]


@intrinsic
def pair_products(_: Any, words: Any, others: Any) -> Any:
    """Read each 32-bit lane as two int16, and give the dot product of the pairs."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = [builder.bitcast(arg, ir.VectorType(ir.IntType(16), 2 * LANES)) for arg in args]

        def pick(lanes: range) -> list[Any]:
            return [shuffle(builder, vector, vector, lanes) for vector in pairs]

        if _PAIR_PRODUCT:
            register = ir.VectorType(INT32, REGISTER_LANES)
            halves = pick(range(LANES)), pick(range(LANES, 2 * LANES))
            return _join(builder, [call_llvm(builder, _PAIR_PRODUCT, register, *h) for h in halves])
        even, odd = (
            builder.mul(*(builder.sext(half, args[0].type) for half in pick(lanes)))
            for lanes in (range(0, 2 * LANES, 2), range(1, 2 * LANES, 2))
        )
        return builder.add(even, odd)

    return _WORDS(_WORDS, _WORDS), emit


@intrinsic
def add_squared_gaps(_: Any, first: Any, second: Any, values: Any, a: Any, b: Any) -> Any:
    """first + (values - a)² and second + (values - b)².

    It goes one register at a time. Given whole vectors, LLVM takes every difference before any
    square, runs out of registers, and is three times slower.
    """
    result = types.UniTuple(values, 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = REGISTER_LANES * 32 // values.dtype.bitwidth
        register = ir.VectorType(args[3].type, lanes)
        name = f"llvm.fmuladd.v{lanes}{args[3].type.intrinsic_name}"
        sums: list[list[Any]] = [[], []]
        for start in range(0, LANES, lanes):
            *before, part = (shuffle(builder, v, v, range(start, start + lanes)) for v in args[:3])
            for parts, old, scalar in zip(sums, before, args[3:], strict=True):
                single = builder.insert_element(register(None), scalar, INT32(0))
                gap = builder.fsub(part, shuffle(builder, single, single, [0] * lanes))
                parts.append(call_llvm(builder, name, register, gap, gap, old))
        return context.make_tuple(builder, result, [_join(builder, parts) for parts in sums])

    return result(values, values, values, values.dtype, values.dtype), emit


@intrinsic
def pick_of_eight(_: Any, table: Any, positions: Any) -> Any:
    """In each lane, one of the eight floats at `table`, by the low three bits of its position."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        eight = ir.VectorType(ir.FloatType(), 8)
        values = builder.load(builder.bitcast(args[0], eight.as_pointer()), align=4)
        parts = [shuffle(builder, args[1], args[1], range(at, at + 8)) for at in range(0, LANES, 8)]
        if _PAIR_PRODUCT:
            picked = [call_llvm(builder, "llvm.x86.avx2.permps", eight, values, p) for p in parts]
            return _join(builder, picked)
        result = ir.VectorType(ir.FloatType(), LANES)(None)
        for lane in map(INT32, range(LANES)):
            position = builder.and_(builder.extract_element(args[1], lane), INT32(7))
            result = builder.insert_element(result, builder.extract_element(values, position), lane)
        return result

    return VectorType(types.float32)(table, _WORDS), emit


@intrinsic
def as_int16(_: Any, whole_numbers: Any) -> Any:
    """Float lanes that hold small whole numbers."""
    target = VectorType(types.int16, whole_numbers.lanes)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fptosi(args[0], context.get_value_type(target))

    return target(whole_numbers), emit


@intrinsic
def transpose_rows(_: Any, source: Any, width: Any, rows: Any, tile: Any) -> Any:
    """Copy `LANES` listed rows of `width` 32-bit words so that each row fills one lane.

    It works in fours, so it reads and writes up to three words past the width.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, width, rows, tile = args
        quad = ir.VectorType(ir.FloatType(), 4).as_pointer()
        quads = builder.lshr(builder.add(width, width.type(3)), width.type(2))

        def mix(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
            """One shuffle within each 128 bits, which every instruction set does cheaply."""
            offsets = [lane if lane < 4 else lane - 4 + REGISTER_LANES for lane in pattern]
            starts = range(0, REGISTER_LANES, 4)
            return shuffle(builder, a, b, [start + at for start in starts for at in offsets])

        for first in (0, REGISTER_LANES):
            starts = []
            for lane in range(first, first + REGISTER_LANES):
                row = builder.sext(builder.load(builder.gep(rows, [INT32(lane)])), width.type)
                start = builder.bitcast(builder.gep(source, [builder.mul(row, width)]), quad)
                # An empty instruction hides the product, which LLVM would redo inside the loop.
                starts.append(
                    builder.asm(ir.FunctionType(quad, [quad]), "", "=r,0", [start], False)
                )
            with cgutils.for_range(builder, quads) as loop:
                loads = [builder.load(builder.gep(at, [loop.index]), align=4) for at in starts]
                a, b, c, d = (_join(builder, loads[row::4]) for row in range(4))
                base = builder.gep(tile, [builder.mul(loop.index, width.type(4 * LANES))])
                for word, pattern in ((0, (0, 4, 1, 5)), (2, (2, 6, 3, 7))):
                    upper, lower = mix(a, b, pattern), mix(c, d, pattern)
                    for extra, halves in enumerate([(0, 1, 4, 5), (2, 3, 6, 7)]):
                        column = mix(upper, lower, halves)
                        at = builder.gep(base, [INT32((word + extra) * LANES + first)])
                        builder.store(column, builder.bitcast(at, column.type.as_pointer()), 4)

    return types.void(source, types.intp, rows, tile), emit


@intrinsic
def append_set_bits(_: Any, target: Any, count: Any, bits: Any, base: Any) -> Any:
    """Append `base` plus the position of each set bit to an int32 list; give its new length.

    It has no branches, and may write up to eight entries past that length.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, count, bits, base = args
        entry, eight = ir.VectorType(ir.IntType(8), 8), ir.VectorType(INT32, 8)
        positions = [sorted(range(8), key=lambda bit: not byte >> bit & 1) for byte in range(256)]
        table = context.insert_const_bytes(builder.module, bytes(sum(positions, [])), "set_bits")  # noqa: RUF017
        table = builder.bitcast(table, entry.as_pointer())
        base = builder.insert_element(eight(None), builder.trunc(base, INT32), INT32(0))
        base = shuffle(builder, base, base, [0] * 8)
        for shift in range(0, LANES, 8):
            byte = builder.and_(builder.lshr(bits, bits.type(shift)), bits.type(255))
            found = builder.zext(builder.load(builder.gep(table, [byte]), align=1), eight)
            found = builder.add(found, builder.add(base, eight([shift] * 8)))
            builder.store(
                found, builder.bitcast(builder.gep(target, [count]), eight.as_pointer()), 4
            )
            count = builder.add(count, builder.ctpop(byte))
        return count

    return types.intp(target, types.intp, types.int64, types.intp), emit


@intrinsic
def reinterpret(_: Any, address: Any, dtype: Any) -> Any:
    """The same address as a pointer to another type."""
    target = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return target(address, dtype), emit


@intrinsic
def at_address(_: Any, address: Any, dtype: Any) -> Any:
    """A pointer from an integer. The caller keeps alive whatever it points to."""
    target = types.CPointer(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(target))

    return target(types.int64, dtype), emit


@intrinsic
def cache_aligned(_: Any, address: Any) -> Any:
    """The next address on a 64-byte line: vectors that straddle lines load at half speed."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        number = builder.ptrtoint(args[0], cgutils.intp_t)
        gap = builder.and_(builder.neg(number), number.type(63))
        moved = builder.gep(builder.bitcast(args[0], cgutils.voidptr_t), [gap])
        return builder.bitcast(moved, args[0].type)

    return address(address), emit


@intrinsic(prefer_literal=True)
def on_stack(_: Any, dtype: Any, count: Any) -> Any:
    """Room for a constant number of values, until the calling function returns."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = context.get_data_type(dtype.instance_type)
        with builder.goto_entry_block():
            room = builder.alloca(kind, count.literal_value)
        room.align = 64
        return room

    return types.CPointer(dtype.instance_type)(dtype, count), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        byte = builder.bitcast(args[0], cgutils.voidptr_t)
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), byte, INT32(0), INT32(3), INT32(1))

    return types.void(address), emit
