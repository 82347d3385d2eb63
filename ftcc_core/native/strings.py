"""Lets a kernel read Python strings in place, without the GIL."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Callers do not pass an intrinsic's first argument, so its signature would mislead a type checker.
intrinsic: Any = extending.intrinsic
_INT64 = ir.IntType(64)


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
        fields = [builder.ptrtoint(data, _INT64), length, builder.sext(width, _INT64)]
        return context.make_tuple(builder, signature.return_type, fields)

    return types.UniTuple(types.int64, 3)(types.int64, types.int64), generate


@intrinsic
def pointer(typing: Any, address: Any, item: Any) -> Any:
    """Indexed like an array of the NumPy type `item`, with no bounds and no negative indices from the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(item.instance_type)(types.int64, item), generate
