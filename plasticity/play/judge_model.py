"""Ask the judge model one question. The call is metered, and never paid for twice."""

from collections.abc import Callable

from plasticity.core.errors import Fault
from plasticity.core.records import Account, Ended, Reply, Started, UserMessage
from plasticity.models.api import Request
from plasticity.runtime.context import Runtime
from plasticity.storage import journal

ASKS = 2


def has_asked_another(runtime: Runtime, account: Account, system: str, question: str) -> bool:
    """Return True if the account's journal belongs to a different question."""
    events = journal.read(runtime.folder.journal(account))[:2]
    asked = [e.system if isinstance(e, Started) else getattr(e, "content", "") for e in events]
    return asked != [system, question][: len(asked)]


def ask(
    runtime: Runtime, account: Account, system: str, question: str, valid: Callable[[str], object]
) -> str:
    message = UserMessage(content=question)
    with runtime.journal(account) as log:
        if not log.events:
            log.append(Started(**account.model_dump(), system=system))
        if len(log.events) == 1:
            log.append(message)
        for asked in range(ASKS + 1):
            replies = [event for event in log.events if isinstance(event, Reply)]
            if replies and not replies[-1].truncated and valid(replies[-1].content):
                if not log.ended:
                    log.append(Ended())
                return replies[-1].content
            if asked < ASKS:
                request = Request(system, (), [message], cache_key=account.purpose, one_shot=True)
                runtime.judge().call(account, request, keep=log.append)
    raise Fault(f"the judge's reply could not be read: {replies[-1].content[:200]!r}", retry=False)
