"""The errors that ntma raises on purpose."""


class InputError(ValueError):
    """A user's mistake. The message names the cause and the remedy."""


class EncoderNeeded(InputError):
    """A light study was asked for what only its encoder can give, and was opened with `download=False`."""


class TrainingError(RuntimeError):
    """Training diverged or collapsed, so there is no model to keep."""
