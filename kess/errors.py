"""The one error that a user is meant to see."""


class KessError(Exception):
    """A fault that the user can mend. The message says what is wrong, where, and how to fix it."""
