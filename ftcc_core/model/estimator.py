"""What scikit-learn asks of an estimator, without importing it."""

import inspect
import sys
from annotationlib import Format
from typing import Any, Self

from ftcc_core.errors import ModelError, OptionError


class NotFitted(ModelError, AttributeError):
    """An `AttributeError` too, so that `hasattr(model, "classes_")` is false before fitting."""


def not_fitted() -> NotFitted:
    """It is scikit-learn's `NotFittedError` too, for a caller who could be catching that."""
    message = "This model is not fitted. Call fit, or Classifier.load."
    if "sklearn" not in sys.modules:
        return NotFitted(message)
    from ftcc_core.model.scikit_errors import ScikitNotFitted

    return ScikitNotFitted(message)


class Estimator:
    _estimator_type = "classifier"

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        # A subclass's annotations may hold names that only its type checker imports.
        signature = inspect.signature(cls, annotation_format=Format.FORWARDREF)
        return {name: slot.default for name, slot in signature.parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._defaults()}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        if unknown := params.keys() - known:
            raise OptionError(f"There is no parameter {unknown.pop()!r}. Choose from: {', '.join(known)}.")
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        defaults = {name: repr(default) for name, default in self._defaults().items()}
        changed = [f"{name}={value!r}" for name, value in self.get_params().items() if repr(value) != defaults[name]]
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )
