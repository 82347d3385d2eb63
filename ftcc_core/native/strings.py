"""Lets a kernel read Python strings, or a column's buffers, in place and without the GIL."""

from collections.abc import Iterable, Sized
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Callers do not pass an intrinsic's first argument, so its signature would mislead a type checker.
intrinsic: Any = extending.intrinsic
_INT64 = ir.IntType(64)
# Where an object has its type, and a tuple its items.
_TYPE_OFFSET, _ITEMS_OFFSET = object.__basicsize__ - 8, tuple.__basicsize__


class Spans(bytearray):
    """For each of some texts, three int64: an address, a length and a character width."""

    BYTES_EACH = 24
    owners: Any
    """What the addresses point into."""

    def __len__(self) -> int:
        return super().__len__() // self.BYTES_EACH


def strings(texts: Iterable[str]) -> Sized:
    """The texts as an object that `string_at` may read. Anything but a string raises `TypeError`."""
    if type(texts) is not tuple and hasattr(texts, "ftcc_spans"):
        spans: Spans = texts.ftcc_spans()
        return spans
    held = tuple(texts)
    "".startswith(held, 1)  # Checks each item's type in C. No string starts past the end, so none stops the check.
    return held


@intrinsic
def string_at(typing: Any, holder: Any, index: Any) -> Any:
    """The address, length and character width of a text. `holder` is the `id` of what `strings` gave.

    It needs no GIL, since the texts never change: the caller keeps that object alive. The index is not checked.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        api, (holder, index) = context.get_python_api(builder), arguments
        result = cgutils.alloca_once(builder, context.get_value_type(signature.return_type))

        def object_at(offset: Any) -> Any:
            return builder.load(builder.inttoptr(builder.add(holder, offset), api.pyobj.as_pointer()))

        is_tuple = builder.icmp_unsigned("==", object_at(_INT64(_TYPE_OFFSET)), api.get_c_object("PyTuple_Type"))
        with builder.if_else(is_tuple) as (in_tuple, in_spans):
            with in_tuple:
                string = object_at(builder.add(builder.mul(index, _INT64(8)), _INT64(_ITEMS_OFFSET)))
                _, data, length, width, _, _ = api.string_as_string_size_and_kind(string)
                fields = [builder.ptrtoint(data, _INT64), length, builder.sext(width, _INT64)]
                builder.store(context.make_tuple(builder, signature.return_type, fields), result)
            with in_spans:
                kind = ir.FunctionType(api.cstring, [api.pyobj])
                content = cgutils.get_or_insert_function(builder.module, kind, "PyByteArray_AsString")
                spans = builder.bitcast(builder.call(content, [builder.inttoptr(holder, api.pyobj)]), result.type)
                builder.store(builder.load(builder.gep(spans, [index])), result)
        return builder.load(result)

    return types.UniTuple(types.int64, 3)(types.int64, types.int64), generate


@intrinsic
def pointer(typing: Any, address: Any, item: Any) -> Any:
    """Indexed like an array of the NumPy type `item`, with no bounds and no negative indices from the end."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(item.instance_type)(types.int64, item), generate
