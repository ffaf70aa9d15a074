"""Errors that a user caused and can act on. The message is shown as it is, so it names the cause."""


class PawlError(Exception):
    code = "error"
    status = 400


class Invalid(PawlError):
    code = "invalid"


class Forbidden(PawlError):
    code = "forbidden"
    status = 403


class NotFound(PawlError):
    code = "not_found"
    status = 404


class Conflict(PawlError):
    code = "conflict"
    status = 409


class TooLarge(PawlError):
    code = "too_large"
    status = 413


class TooOften(PawlError):
    code = "throttled"
    status = 429

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds
        """Until the next try would be let through."""
