"""Self-contained HTML pages about a benchmark, a tuning or an evaluation."""

from ftcc_core.support.extras import require


def check_libraries() -> None:
    """Call it before long work, so that a missing extra does not waste that work."""
    for module in ("jinja2", "matplotlib"):
        require(module, "report")
