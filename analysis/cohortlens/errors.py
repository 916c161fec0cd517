"""Failures that a user can understand and act on. Their messages are shown as they are."""


class InputError(Exception):
    """A file, name or option cannot be used. The message names the cause and the remedy."""


class NotEstimable(InputError):
    """The selection is valid but cannot answer the question, as with one group or too few patients."""


class UnusableImage(InputError):
    """One image cannot be measured. The message becomes its reason for exclusion.

    Write it as `Kind: detail`. Reports print the kind, so only the detail may name a file.
    """
