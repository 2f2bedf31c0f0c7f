"""What a failed attempt means: try again, stop the episode, or stop the study."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from plasticity.core.errors import BadInput, BudgetStop, ContextOverflow, Fault, PlasticityError
from plasticity.models.api import Json

MAX_PAUSE_S = 3600
OVERFLOW = re.compile(
    r"context.(length|window|size)|prompt is too long|maximum context|request_too_large"
    r"|input (is )?too long|exceeds? the maximum number of tokens",
    re.IGNORECASE,
)
NO_CREDIT = re.compile(
    r"insufficient.(quota|credit)|credit balance|usage"
    r" limits|spend(ing)?.limit|billing.(error|hard)"
    r"|key limit exceeded",
    re.IGNORECASE,
)
BAD_KEY = re.compile(
    r"authentication_error|permission_error|invalid.api.key|api key (is )?not valid", re.IGNORECASE
)
# Such a reply is billed, and asking again would only buy another.
FILTERED = re.compile(r"ended the reply: (content_filter|refusal)")
RATE_LIMIT = re.compile(r"rate.limit|overloaded", re.IGNORECASE)


class RateLimited(Fault):
    """The whole study should slow down, for `wait_s` if the provider says how long."""

    wait_s: float | None = None


def classify(status: int, error: Json, headers: Mapping[str, str]) -> PlasticityError:
    code = error.get("code")
    if status == 200 and isinstance(code, int):
        status = code
    said = str(error.get("message") or json.dumps(error, ensure_ascii=False))[:500]
    # Only the provider's own words count. Other fields can echo the prompt.
    metadata = error.get("metadata")
    kind = metadata.get("error_type") if isinstance(metadata, dict) else None
    detail = f"{said} {code} {error.get('type')} {kind}"
    message = said if status == 200 else f"HTTP {status}: {said}"
    wait_s = retry_after(headers)
    # A rate limit's advice often mentions billing, so only its code can mean "no credit".
    no_credit = "insufficient_quota" in detail if status == 429 else NO_CREDIT.search(detail)
    if (status == 402 or (no_credit and status < 500)) and wait_s is None:
        return BudgetStop(f"The provider says that the account is out of credit ({message}).")
    if status == 401 or BAD_KEY.search(detail):
        return BadInput(f"The provider refused the API key ({message}). Check model.api_key_env.")
    if status in (402, 429, 529) or wait_s is not None or RATE_LIMIT.search(detail):
        limited = RateLimited(message)
        limited.wait_s = wait_s
        return limited
    if status == 413 or OVERFLOW.search(detail):
        return ContextOverflow(message)
    if status in (404, 405) or 300 <= status < 400:
        return BadInput(
            f"The provider has no such model or address ({message}). "
            "Check model.name, model.api and model.base_url."
        )
    transient = (status in (200, 408, 409) or status >= 500) and not FILTERED.search(detail)
    advice = headers.get("x-should-retry")
    return Fault(message, retry=advice == "true" or (transient and advice != "false"))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Retry-After is a number of seconds or a date."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return min(float(value), MAX_PAUSE_S)
    with suppress(ValueError):
        return min(max(parsedate_to_datetime(value).timestamp() - time.time(), 0), MAX_PAUSE_S)
    return None
