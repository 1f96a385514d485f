"""Every error that lite raises on purpose."""


class LiteError(Exception):
    """The base of lite's errors."""


class LiteValueError(LiteError, ValueError):
    pass


class LiteTypeError(LiteError, TypeError):
    pass


class LiteMemoryError(LiteError, MemoryError):
    pass
