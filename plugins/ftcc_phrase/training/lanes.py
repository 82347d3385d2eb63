"""Vector steps of the solver, most of them for sparse rows.

Those load the classes of a whole vector, from `link` on, before they store anything. On many hosts a load waits until
the address of each earlier store is known, so a plain loop would take one cell at a time.
"""

from typing import Any

from llvmlite import ir
from numba import types

from ftcc_phrase.machine import FLOAT_LANES, intrinsic, spread

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)


def _cells(builder: Any, items: Any, classes: Any, link: Any) -> list[Any]:
    found = [builder.load(builder.gep(classes, [builder.add(link, _INT64(lane))])) for lane in range(FLOAT_LANES)]
    return [builder.gep(items, [builder.zext(c, _INT64)]) for c in found]


@intrinsic
def gather(typing: Any, items: Any, classes: Any, link: Any, like: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = arguments[3]
        for lane, cell in enumerate(_cells(builder, *arguments[:3])):
            lanes = builder.insert_element(lanes, builder.load(cell), _INT32(lane))
        return lanes

    return like(items, classes, types.int64, like), generate


@intrinsic
def scatter_add(typing: Any, items: Any, classes: Any, link: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for lane, cell in enumerate(_cells(builder, *arguments[:3])):
            builder.store(builder.fadd(builder.load(cell), builder.extract_element(arguments[3], _INT32(lane))), cell)

    return types.void(items, classes, types.int64, lanes), generate


@intrinsic
def first_lanes(typing: Any, lanes: Any, count: Any) -> Any:
    """The others become 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        places = ir.VectorType(_INT32, FLOAT_LANES)([*range(FLOAT_LANES)])
        is_kept = builder.icmp_signed("<", places, spread(builder, arguments[1], FLOAT_LANES))
        return builder.select(is_kept, arguments[0], arguments[0].type(None))

    return lanes(lanes, types.int32), generate


@intrinsic
def lanes_above(typing: Any, lanes: Any, floor: Any) -> Any:
    """A mask with a bit for each."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_above = builder.fcmp_ordered(">", arguments[0], spread(builder, arguments[1], FLOAT_LANES))
        return builder.zext(builder.bitcast(is_above, ir.IntType(FLOAT_LANES)), _INT64)

    return types.int64(lanes, types.float32), generate
