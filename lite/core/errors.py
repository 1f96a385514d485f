"""Every error that lite raises on purpose."""


class LiteError(Exception):
    """The base of lite's errors."""


class LiteValueError(LiteError, ValueError):
    pass


class LiteOverflowError(LiteValueError, OverflowError):
    """A layer's values are too large for fp16."""


class LiteTypeError(LiteError, TypeError):
    pass


class LiteMemoryError(LiteError, MemoryError):
    pass
