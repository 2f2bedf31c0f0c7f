"""The errors that end a command with a message instead of a traceback."""


class PlasticityError(Exception):
    exit_status = 1


class BadInput(PlasticityError):
    """Something that the user must mend. The message says what and how."""

    exit_status = 2


class BudgetStop(PlasticityError):
    """The study's cap, or the account's credit, allows no further call."""

    exit_status = 3


class Interrupted(PlasticityError):
    """Someone asked the run to stop."""


class Fault(PlasticityError):
    """A failure of the provider or the machine. It is retried and never scored."""

    def __init__(self, message: str, *, retry: bool = True) -> None:
        super().__init__(message)
        self.retry = retry


class ContextOverflow(Fault):
    """The conversation no longer fits the model, so sending it again cannot help."""

    def __init__(self, message: str) -> None:
        super().__init__(f"context overflow: {message}", retry=False)


class IllegalAction(Exception):
    """The agent's own mistake. The message goes back to the model and play continues."""
