"""The one way to call a model: reserve, send, journal, settle, and retry a fault."""

import json
import os
import re
from collections.abc import Callable, Sequence

import tenacity

from plasticity.config.prices import Tariff
from plasticity.config.settings import Api, ModelSettings
from plasticity.core.errors import BadInput, BudgetStop, Fault
from plasticity.core.records import Account, Message, Reply, Settlement, Usage
from plasticity.models import anthropic, chat, prices, responses
from plasticity.models.api import ModelApi, Request
from plasticity.models.failures import RateLimited
from plasticity.models.transport import Attempt, Relay, Transport
from plasticity.storage.ledger import Ledger
from plasticity.util.stop_signal import StopSignal

APIS: dict[Api, ModelApi] = {"chat": chat, "anthropic": anthropic, "responses": responses}
# What a provider may add to a prompt: its tool instructions, and each message's framing.
HIDDEN_PROMPT_TOKENS = 1000
FRAMING_TOKENS = 50
BYTES_PER_TOKEN = 3
BACKOFF = tenacity.wait_random_exponential(multiplier=0.5, min=0.1, max=60)
RATE_LIMIT_PAUSE_S = 1.0


def api_key(model: ModelSettings) -> str | None:
    if not model.key_variable:
        return None
    key = os.environ.get(model.key_variable, "").strip()
    if not key:
        raise BadInput(
            f"{model.name} needs an API key, and {model.key_variable} is not set. "
            f"Run: export {model.key_variable}=YOUR_KEY"
        )
    if not re.fullmatch(r"[!-~]+", key):
        raise BadInput(f"{model.key_variable} holds a space or a character that no key has.")
    return key


class Client:
    def __init__(
        self, model: ModelSettings, tariff: Tariff, ledger: Ledger, stop: StopSignal
    ) -> None:
        self.model, self.tariff, self.ledger, self.stop = model, tariff, ledger, stop
        self._transport = Transport(APIS[model.api], model.url, api_key(model), model.timeout_s)

    def close(self) -> None:
        self._transport.close()

    def call(self, account: Account, request: Request, keep: Callable[[Reply], None]) -> Reply:
        """`keep` journals the reply before it is settled, so a paid reply is never lost."""
        content = json.dumps(self._transport.wire.body(self.model, request), ensure_ascii=False)
        encoded = content.encode()
        return self.send(account, encoded, most_input_tokens(request.messages, len(encoded)), keep)

    def send(
        self,
        account: Account,
        content: bytes,
        most_input: int,
        keep: Callable[[Reply], None],
        relay: Relay | None = None,
    ) -> Reply:
        """`content` must ask for no more than the model's `max_output_tokens`."""

        def may_pass(error: BaseException) -> bool:
            return isinstance(error, Fault) and error.retry and not (relay and relay.begun)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(may_pass),
            stop=tenacity.stop_after_attempt(self.model.retries + 1),
            wait=BACKOFF,
            sleep=self.stop.sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, account, content, most_input, keep, relay)
        except (BadInput, BudgetStop) as error:
            self.stop.set(error)
            raise

    def _attempt(
        self,
        account: Account,
        content: bytes,
        most_input: int,
        keep: Callable[[Reply], None],
        relay: Relay | None,
    ) -> Reply:
        worst_case = prices.worst_case_usd(self.tariff, most_input, self.model.max_output_tokens)
        call_id = self.ledger.reserve(account, worst_case, self.stop).call_id
        bill = Settlement(call_id=call_id, cost_usd=None, error="the attempt was cut short")
        try:
            attempt = self._transport.send(content, self.stop, relay)
            bill = self._bill(call_id, attempt, len(content))
            if attempt.failure:
                raise attempt.failure
            assert attempt.answer.reply
            reply = attempt.answer.reply.model_copy(update={"bill": bill})
            keep(reply)
            return reply
        finally:
            self.ledger.settle(bill)

    def _bill(self, call_id: str, attempt: Attempt, request_bytes: int) -> Settlement:
        answer, failure = attempt.answer, attempt.failure
        cost = answer.charge_usd
        if cost is None and answer.usage:
            cost = prices.billed_usd(self.tariff, answer.usage)
        elif cost is None and (attempt.surely_free or not prices.worst_case_usd(self.tariff, 1, 1)):
            cost = 0
        counted = answer.usage
        if answer.reply and not counted:
            # Learning is never free just because a provider forgot to count it.
            counted = Usage(
                input_tokens=request_bytes // BYTES_PER_TOKEN,
                output_tokens=len(answer.reply.model_dump_json()) // BYTES_PER_TOKEN,
            )
        pause_s = 0.0
        if isinstance(failure, RateLimited):
            pause_s = RATE_LIMIT_PAUSE_S if failure.wait_s is None else failure.wait_s
        return Settlement(
            call_id=call_id,
            cost_usd=cost,
            undiscounted_usd=prices.undiscounted_usd(self.tariff, counted) if counted else 0,
            usage=answer.usage,
            error=str(failure) if failure else None,
            truncated=bool(answer.reply and answer.reply.truncated),
            model=answer.model if isinstance(answer.model, str) else None,
            provider=answer.provider if isinstance(answer.provider, str) else None,
            pause_s=pause_s,
        )


def most_input_tokens(messages: Sequence[Message], request_bytes: int) -> int:
    """An upper bound. No token is shorter than a byte, and the history was counted last time."""
    added = 0
    for message in reversed(messages):
        if not isinstance(message, Reply):
            added += len(message.content.encode()) + FRAMING_TOKENS
        elif message.bill and (usage := message.bill.usage):
            return usage.input_tokens + usage.output_tokens + added + HIDDEN_PROMPT_TOKENS
        else:
            break
    return request_bytes + HIDDEN_PROMPT_TOKENS
