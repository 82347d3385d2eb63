import os
import subprocess
import sys

import numpy as np
import pytest

from ftcc_core import kernel
from ftcc_core.native.processors import portable_levels

INNER = "from ftcc_core import step\nOFFSET = {offset}\n@step\ndef scaled(x):\n    return {factor} * x\n"
OUTER = """
from ftcc_core import kernel
from inner import OFFSET, scaled
@kernel()
def answer(x):
    return scaled(x) + OFFSET
"""
STUBS = """
import enum, os, numba
Mode = enum.Enum("Mode", {"FACTOR": int(os.environ["FACTOR"])})
scaled_by_mode = numba.njit(lambda x: Mode.FACTOR.value * x)
def scaled(x): ...
"""
PROGRAM = """
import logging, sys
logging.basicConfig(level="INFO", format="%(message)s")
from ftcc_core.native.cache import KernelCache
KernelCache.building = "building" in sys.argv
from outer import answer
print(answer(10), len(answer.stats.cache_hits))
"""
BASELINE = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
# Names each kernel that Python can call and that `ftcc compile` leaves out.
UNUSED_KERNELS = """
import importlib, pkgutil, sys
from ftcc_core.cli.workload import use_every_kernel
from ftcc_core.native.cache import KernelCache
from ftcc_core.plugin.registry import built_in_names
use_every_kernel()
for package in ["ftcc_core", *(f"ftcc_{name}" for name in built_in_names())]:
    for found in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        if "@kernel" in open(found.module_finder.find_spec(found.name).origin, encoding="utf-8").read():
            for name, value in vars(importlib.import_module(found.name)).items():
                if isinstance(getattr(value, "_cache", None), KernelCache) and not value.signatures:
                    print(value.__module__, name)
"""


class Install:
    """A kernel that inlines another file, in a folder of its own and with no home."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "outer.py").write_text(OUTER)
        self.upgrade(2, 0)

    def upgrade(self, factor, offset):
        (self.folder / "inner.py").write_text(INNER.format(factor=factor, offset=offset))
        return self

    def run(self, *arguments, **variables):
        """The kernel's answer, and whether it came from the cache."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))}
        environment |= {"HOME": os.devnull, "PYTHONDONTWRITEBYTECODE": "1", **variables}
        command = [sys.executable, "-c", PROGRAM, *arguments]
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        self.said = done.stderr
        return tuple(map(int, done.stdout.split()))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_a_change_to_an_inlined_file_compiles_again(install):
    assert (install.run(), "Compiling" in install.said) == ((20, 0), True)
    assert (install.run(), install.said) == ((20, 1), "")
    assert [install.upgrade(3, 0).run(), install.upgrade(3, 5).run()] == [(30, 0), (35, 0)]


@pytest.mark.parametrize(
    "inner",
    [
        "scaled = numba.vectorize(lambda x: {} * x)",
        "from stubs import scaled\nnumba.extending.overload(scaled)(lambda x: lambda x: {} * x)",
        "from stubs import scaled_by_mode as scaled",
    ],
    ids=["vectorize", "overload", "enum"],
)
def test_a_change_behind_numbas_other_decorators_compiles_again(install, inner):
    (install.folder / "stubs.py").write_text(STUBS)
    for factor in (2, 3):
        (install.folder / "inner.py").write_text(f"import numba\nOFFSET = 0\n{inner.format(factor)}\n")
        assert install.run(FACTOR=str(factor)) == (10 * factor, 0)


@pytest.mark.parametrize(
    "inner",
    [
        "@kernel(parallel=True)\ndef scaled(x):\n    return np.full(2, x).sum()",
        "@kernel()\ndef twice(x):\n    yield 2 * x\n"
        "@kernel(no_cpython_wrapper=True)\ndef scaled(x):\n    return next(twice(x))",
    ],
    ids=["parallel", "generator"],
)
def test_code_that_is_bound_to_its_process_runs_again(install, inner):
    (install.folder / "inner.py").write_text(f"import numpy as np\nfrom ftcc_core import kernel\nOFFSET = 0\n{inner}\n")
    assert install.run()[0] == 20
    (install.folder / "outer.py").write_text(OUTER + "# Changed\n")
    assert [install.run()[0], install.run()[0]] == [20, 20]


def test_a_damaged_cache_is_replaced(install):
    install.run()
    for path in install.folder.glob("__pycache__/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert [install.run(), install.run()] == [(20, 0), (20, 1)]


@pytest.mark.skipif(sys.platform == "win32", reason="HOME does not place the cache")
def test_a_cache_that_cannot_be_written_stops_only_ftcc_compile(install):
    (install.folder / "__pycache__").touch()
    assert (install.run(), "next run compiles it again" in install.said) == ((20, 0), True)
    assert (install.run("building"), "Cannot save compiled code" in install.said) == ((), True)


def test_portable_code_serves_another_processor_but_is_not_taken_for_its_own(install):
    install.run("building", **BASELINE)
    assert [install.run(), install.run("building")] == [(20, 1), (20, 0)]


def test_a_processor_gets_only_the_levels_that_it_can_run():
    assert portable_levels("+sse2,+avx,-avx2") == ["generic"]


def test_ftcc_compile_leaves_out_no_kernel():
    assert subprocess.check_output([sys.executable, "-c", UNUSED_KERNELS], text=True) == ""


def test_a_pointer_kernel_reads_arrays_of_each_type_and_refuses_strides():
    @kernel(pointers=True)
    def add(arrays, at):
        return arrays[0][at] + arrays[1][at]

    wholes, halves = np.arange(6, dtype=np.uint8).reshape(2, 3), np.full(6, 0.5)
    assert [add((wholes, halves), 4), add((halves, wholes[1]), 2), add((wholes, halves), 1)] == [4.5, 5.5, 1.5]
    with pytest.raises(TypeError, match="contiguous"):
        add((wholes, halves[::2]), 0)
