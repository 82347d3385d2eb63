"""Text classification by compression. The names in `__all__` are public; all else is private."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ftcc_core.data.names import name_in_words
from ftcc_core.data.words import TYPOGRAPHY
from ftcc_core.errors import DataError, FtccError, FtccWarning, ModelError, OptionError, PluginError
from ftcc_core.native.codecs import BatchCoder, CLibrary
from ftcc_core.plugin.hookspec import API_VERSION, Description, LabelMatrix, OutsideFile, Phrases, hookimpl
from ftcc_core.plugin.options import Option, Options, byte_count
from ftcc_core.plugin.registry import plugin_names, register_plugin
from ftcc_core.support.budget import largest_within
from ftcc_core.support.progress import task as progress_task
from ftcc_core.toolkit.codec import window_dictionary

if TYPE_CHECKING:
    from ftcc_core.bench.benchmarking import benchmark
    from ftcc_core.bench.sources import load_dataset
    from ftcc_core.bench.splits import Dataset
    from ftcc_core.classifier import Classifier
    from ftcc_core.data.quotes import split_quote
    from ftcc_core.evaluation.audit import Audit, audit
    from ftcc_core.evaluation.bands import Distillation, distill
    from ftcc_core.evaluation.compare import Comparison, compare
    from ftcc_core.evaluation.drift import Drift, drift
    from ftcc_core.evaluation.evaluate import Evaluation, evaluate
    from ftcc_core.evaluation.phrases import telling_phrases
    from ftcc_core.evaluation.suggest import Suggestion, suggest
    from ftcc_core.model.answers import Decision, Decisions
    from ftcc_core.model.reasons import Explanation
    from ftcc_core.native.kernels import kernel, step
    from ftcc_core.native.strings import pointer, string_at, strings
    from ftcc_core.report.pages import write_evaluation_report, write_report
    from ftcc_core.toolkit.checks import check_plugin
    from ftcc_core.tuning.search import tune

__all__ = [
    "API_VERSION",
    "TYPOGRAPHY",
    "Audit",
    "BatchCoder",
    "CLibrary",
    "Classifier",
    "Comparison",
    "DataError",
    "Dataset",
    "Decision",
    "Decisions",
    "Description",
    "Distillation",
    "Drift",
    "Evaluation",
    "Explanation",
    "FtccError",
    "FtccWarning",
    "LabelMatrix",
    "ModelError",
    "Option",
    "OptionError",
    "Options",
    "OutsideFile",
    "Phrases",
    "PluginError",
    "Suggestion",
    "audit",
    "benchmark",
    "byte_count",
    "check_plugin",
    "compare",
    "distill",
    "drift",
    "evaluate",
    "hookimpl",
    "kernel",
    "largest_within",
    "load_dataset",
    "name_in_words",
    "plugin_names",
    "pointer",
    "progress_task",
    "register_plugin",
    "split_quote",
    "step",
    "string_at",
    "strings",
    "suggest",
    "telling_phrases",
    "tune",
    "window_dictionary",
    "write_evaluation_report",
    "write_report",
]

# Imported on first use, so that `import ftcc_core` costs little more than numpy and pluggy.
_LAZY = {
    "suggest": "evaluation.suggest",
    "Suggestion": "evaluation.suggest",
    "audit": "evaluation.audit",
    "Audit": "evaluation.audit",
    "compare": "evaluation.compare",
    "Comparison": "evaluation.compare",
    "drift": "evaluation.drift",
    "Drift": "evaluation.drift",
    "benchmark": "bench.benchmarking",
    "load_dataset": "bench.sources",
    "Dataset": "bench.splits",
    "tune": "tuning.search",
    "write_evaluation_report": "report.pages",
    "write_report": "report.pages",
    "Classifier": "classifier",
    "Decision": "model.answers",
    "Decisions": "model.answers",
    "Explanation": "model.reasons",
    "Distillation": "evaluation.bands",
    "distill": "evaluation.bands",
    "Evaluation": "evaluation.evaluate",
    "evaluate": "evaluation.evaluate",
    "telling_phrases": "evaluation.phrases",
    "check_plugin": "toolkit.checks",
    "split_quote": "data.quotes",
    "kernel": "native.kernels",
    "step": "native.kernels",
    "pointer": "native.strings",
    "string_at": "native.strings",
    "strings": "native.strings",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'ftcc_core' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"ftcc_core.{_LAZY[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
