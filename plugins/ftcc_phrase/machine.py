"""What numba lacks: raw memory, bit counts and SIMD vectors.

LLVM turns the vectors into whatever the processor has. Nothing here checks a bound: callers pad their buffers, and a
dictionary's indices are checked when it is opened.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

Pointer = Any
# Callers do not pass an intrinsic's first argument, so its signature would mislead a type checker.
intrinsic: Any = extending.intrinsic
BLOCK, WHOLE_LANES, FLOAT_LANES = 32, 16, 8
_INT8, _INT32, _INT64 = ir.IntType(8), ir.IntType(32), ir.IntType(64)
# For each byte, eight places: first those of its set bits.
_SET_BITS = cgutils.make_bytearray(
    bytes(place for byte in range(256) for place in sorted(range(8), key=lambda bit: ~byte >> bit & 1))
)


class _Vector(types.Type):
    def __init__(self, item: Any, lanes: int) -> None:
        self.item, self.lanes = item, lanes
        super().__init__(f"vector({item}, {lanes})")


@extending.register_model(_Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.item).get_value_type(), vector.lanes))


_BYTES, _SHORTS, _WHOLES, _FLOATS = (
    _Vector(types.uint8, BLOCK),
    _Vector(types.int16, WHOLE_LANES),
    _Vector(types.int32, WHOLE_LANES),
    _Vector(types.float32, FLOAT_LANES),
)


def _emitting(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Generates code by a function of the builder and the arguments. An array arrives as its first item's address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        return emit(builder, *values)

    return generate


def _vector_at(builder: Any, items: Any, index: Any, lanes: int) -> Any:
    return builder.bitcast(builder.gep(items, [index]), ir.VectorType(items.type.pointee, lanes).as_pointer())


def spread(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, lanes)([0] * lanes))


def _lanes_in(builder: Any, mask: Any) -> Any:
    return builder.bitcast(builder.trunc(mask, ir.IntType(BLOCK)), ir.VectorType(ir.IntType(1), BLOCK))


def _call(builder: Any, name: str, result: Any, argument: Any) -> Any:
    function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [argument.type]), name)
    return builder.call(function, [argument])


@intrinsic
def allocate(typing: Any, count: Any) -> Any:
    """The address of `count` new bytes, or 0. An array would bring in numba's runtime, which is slow to compile."""

    def emit(builder: Any, count: Any) -> Any:
        return builder.ptrtoint(_call(builder, "PyMem_RawMalloc", cgutils.voidptr_t, count), _INT64)

    return types.int64(types.int64), _emitting(emit)


@intrinsic
def release(typing: Any, address: Any) -> Any:
    def emit(builder: Any, address: Any) -> None:
        _call(builder, "PyMem_RawFree", ir.VoidType(), builder.inttoptr(address, cgutils.voidptr_t))

    return types.void(types.int64), _emitting(emit)


@intrinsic
def copy_bytes(typing: Any, target: Any, address: Any, count: Any) -> Any:
    def emit(builder: Any, target: Any, address: Any, count: Any) -> None:
        cgutils.raw_memcpy(builder, target, builder.inttoptr(address, target.type), count, 1)

    return types.void(target, types.int64, types.int64), _emitting(emit)


@intrinsic
def prefetch(typing: Any, items: Any, index: Any) -> Any:
    """Starts to load an item into the cache. Unlike a load, it holds up no later instruction."""

    def emit(builder: Any, items: Any, index: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(builder.gep(items, [index]), cgutils.voidptr_t)
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(items, types.int64), _emitting(emit)


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A choice that the compiler may not turn into a branch, for conditions that are as good as random."""

    def emit(builder: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
        chosen = builder.select(condition, if_true, if_false)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return if_true(types.boolean, if_true, if_true), _emitting(emit)


@intrinsic
def count_bits(typing: Any, mask: Any) -> Any:
    return types.int64(types.int64), _emitting(lambda builder, mask: builder.ctpop(mask))


@intrinsic
def lowest_bit(typing: Any, mask: Any) -> Any:
    """The place of the lowest set bit, or 64."""
    return types.int64(types.int64), _emitting(lambda builder, mask: builder.cttz(mask, cgutils.false_bit))


@intrinsic
def load_eight(typing: Any, letters: Any, index: Any) -> Any:
    """Eight bytes as one number. numba runs on little-endian processors only."""

    def emit(builder: Any, letters: Any, index: Any) -> Any:
        return builder.bitcast(builder.load(_vector_at(builder, letters, index, 8), align=1), _INT64)

    return types.uint64(letters, types.int64), _emitting(emit)


@intrinsic
def store_eight(typing: Any, letters: Any, index: Any, number: Any) -> Any:
    def emit(builder: Any, letters: Any, index: Any, number: Any) -> None:
        builder.store(number, builder.bitcast(builder.gep(letters, [index]), _INT64.as_pointer()), align=1)

    return types.void(letters, types.int64, types.uint64), _emitting(emit)


@intrinsic
def load_block(typing: Any, letters: Any, index: Any) -> Any:
    def emit(builder: Any, letters: Any, index: Any) -> Any:
        return builder.load(_vector_at(builder, letters, index, BLOCK), align=1)

    return _BYTES(letters, types.int64), _emitting(emit)


@intrinsic
def load_characters(typing: Any, characters: Any, index: Any, width: Any) -> Any:
    """`BLOCK` characters of `width` bytes each, as bytes. Any above 255 becomes 255."""

    def emit(builder: Any, characters: Any, index: Any, width: Any) -> Any:
        result = cgutils.alloca_once(builder, ir.VectorType(_INT8, BLOCK))
        for size in (1, 2, 4):
            with builder.if_then(builder.icmp_signed("==", width, _INT64(size))):
                items = builder.bitcast(characters, ir.IntType(8 * size).as_pointer())
                block = builder.load(_vector_at(builder, items, index, BLOCK), align=1)
                most = block.type([255] * BLOCK)
                capped = builder.select(builder.icmp_unsigned("<", block, most), block, most)
                builder.store(builder.trunc(capped, ir.VectorType(_INT8, BLOCK)), result)
        return builder.load(result)

    return _BYTES(characters, types.int64, types.int64), _emitting(emit)


@intrinsic
def zero_block(typing: Any) -> Any:
    return _BYTES(), _emitting(lambda builder: ir.VectorType(_INT8, BLOCK)(None))


@intrinsic
def between(typing: Any, vector: Any, low: Any, high: Any) -> Any:
    """A mask with a bit for each lane from `low` to `high`, as unsigned integers."""
    lanes = vector.lanes

    def emit(builder: Any, items: Any, low: Any, high: Any) -> Any:
        above, span = builder.sub(items, spread(builder, low, lanes)), spread(builder, builder.sub(high, low), lanes)
        return builder.zext(builder.bitcast(builder.icmp_unsigned("<=", above, span), ir.IntType(lanes)), _INT64)

    return types.int64(vector, vector.item, vector.item), _emitting(emit)


@intrinsic
def add_where(typing: Any, block: Any, mask: Any, amount: Any) -> Any:
    def emit(builder: Any, block: Any, mask: Any, amount: Any) -> Any:
        return builder.select(_lanes_in(builder, mask), builder.add(block, spread(builder, amount, BLOCK)), block)

    return _BYTES(_BYTES, types.int64, types.uint8), _emitting(emit)


@intrinsic
def keep_where(typing: Any, block: Any, mask: Any) -> Any:
    """The other bytes become 0."""

    def emit(builder: Any, block: Any, mask: Any) -> Any:
        return builder.select(_lanes_in(builder, mask), block, block.type(None))

    return _BYTES(_BYTES, types.int64), _emitting(emit)


@intrinsic
def lanes_of(typing: Any, value: Any) -> Any:
    """A vector with `value` in each lane: of float32, int16 or int32."""
    vector = _FLOATS if isinstance(value, types.Float) else _SHORTS if value == types.int16 else _WHOLES
    return vector(vector.item), _emitting(lambda builder, value: spread(builder, value, vector.lanes))


@intrinsic
def load_lanes(typing: Any, items: Any, index: Any) -> Any:
    """A vector of float32, or of int32 from any signed integers."""
    vector = _FLOATS if items.dtype == types.float32 else _WHOLES

    def emit(builder: Any, items: Any, index: Any) -> Any:
        lanes = builder.load(_vector_at(builder, items, index, vector.lanes), align=1)
        return lanes if vector is _FLOATS else builder.sext(lanes, ir.VectorType(_INT32, vector.lanes))

    return vector(items, types.int64), _emitting(emit)


@intrinsic
def store(typing: Any, items: Any, index: Any, vector: Any) -> Any:
    def emit(builder: Any, items: Any, index: Any, lanes: Any) -> None:
        builder.store(lanes, _vector_at(builder, items, index, vector.lanes), align=1)

    return types.void(items, types.int64, vector), _emitting(emit)


@intrinsic
def add_scaled(typing: Any, total: Any, lanes: Any, factor: Any) -> Any:
    """`total + lanes * factor`. Floats are rounded after each step, so that every processor gives the same bits."""

    def emit(builder: Any, sums: Any, lanes: Any, factor: Any) -> Any:
        add, multiply = (builder.fadd, builder.fmul) if total == _FLOATS else (builder.add, builder.mul)
        return add(sums, multiply(lanes, spread(builder, factor, total.lanes)))

    return total(total, total, total.item), _emitting(emit)


@intrinsic
def add_narrow(typing: Any, total: Any, items: Any, index: Any, factor: Any) -> Any:
    """`total + items[index:] * factor` for int8 items, in int16 lanes. These are twice as fast as int32 lanes."""

    def emit(builder: Any, sums: Any, items: Any, index: Any, factor: Any) -> Any:
        lanes = builder.sext(builder.load(_vector_at(builder, items, index, WHOLE_LANES), align=1), sums.type)
        return builder.add(sums, builder.mul(lanes, spread(builder, factor, WHOLE_LANES)))

    return _SHORTS(_SHORTS, items, types.int64, types.int16), _emitting(emit)


@intrinsic
def add_widened(typing: Any, total: Any, lanes: Any) -> Any:
    def emit(builder: Any, sums: Any, lanes: Any) -> Any:
        return builder.add(sums, builder.sext(lanes, sums.type))

    return _WHOLES(_WHOLES, _SHORTS), _emitting(emit)


@intrinsic
def append_places(typing: Any, places: Any, count: Any, mask: Any, first: Any) -> Any:
    """Appends `first` plus the place of each set bit among the mask's lowest `WHOLE_LANES`. Returns the new `count`.

    A plain loop is slow either way: a branch on each bit is mispredicted, and on many hosts a load waits until the
    address of each earlier store is known.
    """

    def emit(builder: Any, places: Any, count: Any, mask: Any, first: Any) -> Any:
        table = cgutils.global_constant(builder, builder.module.get_unique_name("set_bits"), _SET_BITS)
        table = builder.bitcast(table, cgutils.voidptr_t)
        for shift in range(0, WHOLE_LANES, 8):
            byte = builder.and_(builder.lshr(mask, _INT64(shift)), _INT64(255))
            found = builder.load(_vector_at(builder, table, builder.mul(byte, _INT64(8)), 8), align=1)
            start = spread(builder, builder.add(first, _INT32(shift)), 8)
            lanes = builder.add(builder.zext(found, start.type), start)
            builder.store(lanes, _vector_at(builder, places, count, 8), align=1)
            count = builder.add(count, builder.ctpop(byte))
        return count

    return types.int64(places, types.int64, types.int64, types.int32), _emitting(emit)
