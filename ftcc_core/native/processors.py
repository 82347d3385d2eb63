"""The processors that compiled code can be made for."""

import platform

# LLVM's name for each level of instructions, the fastest first, with the features that it needs of a processor.
_X86_64_V3 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sahf sse3 sse4.1 sse4.2 ssse3 xsave"
_LEVELS = {"x86-64-v3": _X86_64_V3.split()} if platform.machine().lower() in ("x86_64", "amd64") else {}
BASELINE = "generic"


def portable_levels(features: str) -> list[str]:
    """The levels whose code runs on a processor with these LLVM features, the fastest first."""
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    return [*(level for level, needed in _LEVELS.items() if present.issuperset(needed)), BASELINE]
