import os
import subprocess
import sys

import pytest

INNER = "from ftcc_core import step\nOFFSET = {offset}\n@step\ndef scaled(x):\n    return {factor} * x\n"
OUTER = """
from ftcc_core import kernel
from inner import OFFSET, scaled
@kernel()
def answer(x):
    return scaled(x) + OFFSET
"""
PROGRAM = "from outer import answer; print(answer(10), len(answer.stats.cache_hits))"


@pytest.fixture
def run(tmp_path):
    """Installs a version of the inlined file. Gives the kernel's answer, and whether it came from the cache."""
    (tmp_path / "outer.py").write_text(OUTER)
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(factor, offset):
        (tmp_path / "inner.py").write_text(INNER.format(factor=factor, offset=offset))
        printed = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=tmp_path, env=environment)
        return tuple(map(int, printed.split()))

    return run


def test_a_change_to_an_inlined_file_compiles_again(run):
    assert [run(2, 0), run(2, 0), run(3, 0), run(3, 5)] == [(20, 0), (20, 1), (30, 0), (35, 0)]


def test_a_damaged_cache_is_replaced(run, tmp_path):
    run(2, 0)
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert [run(2, 0), run(2, 0)] == [(20, 0), (20, 1)]
