"""What ftcc raises for a mistake that its user can mend. Each message says what to do."""


class FtccError(Exception):
    """The base of every error that ftcc raises on purpose."""


class DataError(FtccError, ValueError):
    """Texts, labels or a file cannot be used as they are."""


class OptionError(FtccError, ValueError):
    """A member, an option or an argument is unknown or out of range."""


class ModelError(FtccError, ValueError):
    """A model is not fitted, or its file is damaged, foreign or too new."""


class PluginError(FtccError):
    """A plugin is missing, cannot be loaded, or failed in a hook."""


class FtccWarning(UserWarning):
    """The work went on, but its user should know something about the result."""
