"""Why a call to the API failed."""


class ApiError(Exception):
    """The server has answered with a problem. Below status 500, nothing has changed."""

    def __init__(self, status: int, detail: str, code: str = "") -> None:
        super().__init__(detail)
        self.status = status
        self.code = code
        """Such as `needs-confirmation`."""


class Unreachable(Exception):
    """No answer came."""

    def __init__(self, cause: str, *, may_have_arrived: bool) -> None:
        super().__init__(cause)
        self.may_have_arrived = may_have_arrived
