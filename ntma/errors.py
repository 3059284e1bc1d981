"""The errors that ntma raises on purpose."""


class InputError(ValueError):
    """A user's mistake. The message names the cause and the remedy."""


class TrainingError(RuntimeError):
    """Training diverged or collapsed, so there is no model to keep."""
