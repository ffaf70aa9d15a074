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
