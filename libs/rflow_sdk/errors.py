"""What the client raises."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rflow_sdk.replies import RunResult


class Error(Exception):
    """The base of them all."""


class BadSettings(Error, ValueError):
    """The URL or the token cannot be used."""


class Unreachable(Error):
    """No answer came from rflow. A change may or may not have been made."""


class ApiError(Error):
    """rflow has answered with a problem."""

    def __init__(self, status: int, code: str, detail: str, body: str = "") -> None:
        super().__init__(status, code, detail, body)
        self.status = status
        self.code = code
        self.detail = detail
        self.body = body

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


class InvalidRequest(ApiError):
    """A field is wrong, such as one of a workflow's input."""


class Forbidden(ApiError):
    """The token is wrong, or may not do this."""


class NotFound(ApiError):
    pass


class Refused(ApiError):
    """The change cannot be made as things stand. `code` says why."""


class KeyConflict(Refused):
    """That key or signal came before, with other content."""


class Unavailable(ApiError):
    """rflow cannot do it now. If its database was lost in mid-commit, a change may have been made."""


_BY_STATUS = {
    **dict.fromkeys((400, 413, 422), InvalidRequest),
    **dict.fromkeys((401, 403), Forbidden),
    404: NotFound,
    409: Refused,
    503: Unavailable,
}


def error_for(status: int, code: str, detail: str, body: str) -> ApiError:
    kind = KeyConflict if code == "KEY_CONFLICT" else _BY_STATUS.get(status, ApiError)
    return kind(status, code, detail, body)


class _RunError(Error):
    def __init__(self, result: "RunResult") -> None:
        super().__init__(result)
        self.result = result
        self.run_id = result.run_id
        self.status = result.status
        self.error = result.error
        self.paid = result.paid
        self.final = result.final

    def __str__(self) -> str:
        why = f": {self.error.message}" if self.error else ""
        return (
            f"run {self.run_id} is {self.status} (paid: {self.paid}, final: {str(self.final).lower()}){why}"
        )


class RunFailed(_RunError):
    """The run has settled without completing. Refund only if `final` is true and `paid` is "no"."""


class RunTimeout(_RunError, TimeoutError):
    """The run has not settled in time, and goes on."""


class InvalidCallback(Error):
    """The request was not signed by rflow, or not lately."""
