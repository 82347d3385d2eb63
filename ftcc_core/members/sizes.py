"""The one check of the sizes that a plugin gives."""

from typing import Any

import numpy as np

from ftcc_core.errors import PluginError
from ftcc_core.native.kernels import kernel

LARGEST_SIZE = 1e15


@kernel(_nrt=False, pointers=True)
def _all_in_range(sizes: Any, count: int) -> bool:
    """NumPy would take longer to start than `phrase` takes for a text."""
    fine = True
    for at in range(count):
        fine &= abs(sizes[at]) < LARGEST_SIZE
    return fine


def check_sizes(plugin: str, hook: str, result: Any, shape: tuple[int, ...]) -> np.ndarray:
    """What a plugin's function returned, as float64 of that shape. It is no copy where it need not be."""
    try:
        sizes = np.ascontiguousarray(result, np.float64)
    except TypeError, ValueError:
        fault = f"a {type(result).__name__} that is no array of numbers"
    else:
        if sizes.shape == shape and _all_in_range(sizes, sizes.size):
            return sizes
        if not (sizes.size or shape[0]):  # An empty list has no second dimension.
            return sizes.reshape(shape)
        fault = f"the shape {sizes.shape}, not {shape}" if sizes.shape != shape else "NaN, or an infinite size"
    each = "one size for each text" + " and class" * (len(shape) > 1)
    raise PluginError(
        f"Plugin {plugin!r}: the function from {hook} must return {each}, as a finite number of bits. It gave {fault}."
    )
