"""The errors that end a command with a message instead of a traceback."""

import errno


class PlasticityError(Exception):
    """An expected error, with a message for people. Programs should test its type and `code`."""

    exit_status = 1

    def __init__(self, message: str = "", code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class BadInput(PlasticityError):
    """A mistake in the user's input. The message says what is wrong and how to fix it."""

    exit_status = 2


class BudgetStop(PlasticityError):
    """The next call could exceed the study's budget, or the provider's account has no credit."""

    exit_status = 3


class Interrupted(PlasticityError):
    """Someone asked the run to stop."""


class Fault(PlasticityError):
    """A failure that leaves an episode without a score. It is retried.

    With `may_be_own`, the cause may be the variant itself, and not the provider or the machine.
    """

    def __init__(
        self,
        message: str,
        *,
        retry: bool = True,
        traceback: str | None = None,
        may_be_own: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry, self.traceback, self.may_be_own = retry, traceback, may_be_own


class ContextOverflow(Fault):
    """The conversation no longer fits the model, so sending it again cannot help."""

    def __init__(self, message: str) -> None:
        super().__init__(f"context overflow: {message}", retry=False, may_be_own=True)


class IllegalAction(Exception):
    """The agent tried an action that is not allowed. It is shown the message, and may try again."""


def as_stop_reason(error: BaseException) -> PlasticityError:
    """Turn any error into the reason that the user is given for a stopped run."""
    if isinstance(error, PlasticityError):
        return error
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return PlasticityError(
            "The disk is full. Nothing that was written is lost. Free some space, and run the"
            " command again."
        )
    return PlasticityError(f"{type(error).__name__}: {error}")
