"""Hands a kernel its arrays as bare pointers. numba compiles those far sooner, having no shapes or negative indices."""

from typing import Any

from numba import extending, types
from numba.core import cgutils

# A NumPy array's first field, after the header that all objects have, is the address of its items.
_DATA_OFFSET = object.__basicsize__


def as_pointers(kind: Any) -> Any:
    """The type, with a pointer for each array in it."""
    if isinstance(kind, types.Array):
        if kind.layout != "C":
            raise TypeError("This kernel takes only contiguous arrays.")
        return types.CPointer(types.uint8 if kind.dtype == types.boolean else kind.dtype)  # A flag takes a byte.
    if isinstance(kind, types.BaseTuple):
        items: Any = kind
        return types.BaseTuple.from_types([*map(as_pointers, items)], getattr(kind, "instance_class", None))
    return kind


@extending.unbox(types.CPointer)
def _unbox(kind: Any, array: Any, c: Any) -> Any:
    field = cgutils.pointer_add(c.builder, array, _DATA_OFFSET, c.context.get_value_type(kind).as_pointer())
    return extending.NativeValue(c.builder.load(field))
