"""The few operations that numba lacks: reading Python strings where they lie, and sums over SIMD lanes.

None checks a bound. Callers pad their arrays, and check a dictionary's indices when they open it.
"""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_WHOLE = ir.IntType(32)


class _Lanes(types.Type):
    """`LANES` float32 values that stay in a register."""


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes("lanes")


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    first = builder.gep(context.make_array(array_type)(context, builder, array).data, [index])
    return builder.bitcast(first, ir.VectorType(first.type.pointee, LANES).as_pointer())


@intrinsic
def no_lanes(typing: Any) -> Any:
    return _lanes(), lambda *_: _VECTOR([0.0] * LANES)


@intrinsic
def load_lanes(typing: Any, array: Any, index: Any) -> Any:
    """`array[index:index + LANES]`, from float32 or a signed integer type."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_vector_at(context, builder, array, *arguments), align=1)
        return values if array.dtype == types.float32 else builder.sitofp(values, _VECTOR)

    return _lanes(array, types.intp), generate


@intrinsic
def store_lanes(typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _vector_at(context, builder, array, *arguments[:2]), align=1)

    return types.void(array, types.intp, _lanes), generate


@intrinsic
def add_scaled(typing: Any, total: Any, lanes: Any, factor: Any) -> Any:
    """`total + lanes * factor`, rounded after each step so that every processor gives the same bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[2], _WHOLE(0))
        factors = builder.shuffle_vector(first, first, ir.VectorType(_WHOLE, LANES)([0] * LANES))
        return builder.fadd(arguments[0], builder.fmul(arguments[1], factors))

    return _lanes(_lanes, _lanes, types.float32), generate


def strings(texts: Iterable[str]) -> tuple[str, ...]:
    """The texts as a tuple that `string_at` may read. Anything but a string raises `TypeError`."""
    held = tuple(texts)
    "".startswith(held, 1)  # Checks each item's type in C. No string starts past the end, so none stops the check.
    return held


@intrinsic
def string_at(typing: Any, holder: Any, index: Any) -> Any:
    """The address, length and character width of a string in the tuple whose `id` is `holder`.

    It needs no GIL, since tuples and strings never change: the caller keeps the tuple from `strings` alive.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        api = context.get_python_api(builder)
        item = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(api.pyobj, [api.pyobj, api.py_ssize_t]), "PyTuple_GetItem"
        )
        string = builder.call(item, [builder.inttoptr(arguments[0], api.pyobj), arguments[1]])
        _, data, length, width, _, _ = api.string_as_string_size_and_kind(string)
        fields = [builder.ptrtoint(data, cgutils.intp_t), length, builder.sext(width, cgutils.intp_t)]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.UniTuple(types.intp, 3)(types.intp, types.intp), generate


@intrinsic
def read(typing: Any, address: Any, index: Any, unsigned: Any) -> Any:
    """Item `index` of the unsigned integers at `address`, whose type is that of the value `unsigned`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.inttoptr(arguments[0], ir.IntType(unsigned.bitwidth).as_pointer())
        return builder.zext(builder.load(builder.gep(first, [arguments[1]])), ir.IntType(64))

    return types.uint64(types.intp, types.intp, unsigned), generate
