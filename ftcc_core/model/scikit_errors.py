"""Imported only once the caller has loaded scikit-learn, which takes a second."""

from sklearn.exceptions import NotFittedError

from ftcc_core.model.estimator import NotFitted


class ScikitNotFitted(NotFitted, NotFittedError):
    pass
