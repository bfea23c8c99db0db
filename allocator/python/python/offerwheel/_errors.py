"""Exceptions. Each class is one way in which a program would respond."""


class Error(Exception):
    """A call failed. `code` is for programs, and `message` for people."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.message} ({self.code})"


class StaleError(Error):
    """What the call names has ended or never was. Expect it: an answer can cross with a rescind."""


class DuplicateError(Error):
    """The name is in use."""


class InvalidError(Error):
    """An argument is malformed, out of range or past a limit."""


class NoRoomError(Error):
    """The tasks need more than the offer, the agent or the quota allows."""


class ForbiddenError(Error):
    """The token is missing or unknown, or its scope does not allow the call."""


class ReplacedError(Error):
    """Another stream was opened for the framework."""


class RestartedError(Error):
    """The service has lost its state. Make a new `Client`, and register everything again."""


class UnavailableError(Error):
    """No member answered in time. The call may or may not have been made."""


_CODES: dict[type[Error], list[str]] = {
    StaleError: [
        "unknown_agent",
        "unknown_framework",
        "unknown_offer",
        "unknown_inverse_offer",
        "unknown_task",
        "stale_advice",
    ],
    DuplicateError: ["duplicate_agent", "duplicate_framework", "duplicate_task"],
    InvalidError: [
        "not_subscribed",
        "not_on_request",
        "incomplete_gang",
        "type_mismatch",
        "limit_exceeded",
        "body_too_large",
        "bad_request",
    ],
    NoRoomError: ["insufficient_resources", "quota_exceeded"],
    ForbiddenError: ["unauthorized", "forbidden"],
    RestartedError: ["restarted"],
}
_CLASSES = {code: kind for kind, codes in _CODES.items() for code in codes}


def from_code(code: str, message: str) -> Error:
    """The exception for an error of the allocator or the service."""
    kind = InvalidError if code.startswith("invalid_") else _CLASSES.get(code, Error)
    return kind(code, message)


def replaced(framework: str) -> ReplacedError:
    return ReplacedError("replaced", f"another stream was opened for framework {framework!r}")
