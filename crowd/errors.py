"""The one error that users' input can cause."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the file, row or column, and the way out."""


class NothingToScore(InputError):
    """Gold that names no item on which a result can be scored."""


class Unshared(InputError):
    """A file that a cluster's machines cannot all see."""
