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
NUMBER = r"\d+(?:\.\d+)?"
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
FILTERED = re.compile(
    r"ended the reply:"
    r" (content_filter|refusal)|invalid_(prompt|request|image)|\w+_policy\b|policy_violation"
)
SPEND_LIMIT = re.compile(r"insufficient_quota|enforced_spend_limit_reached")
UNKNOWN_MODEL = re.compile(r"not a valid model ID|model_not_found|invalid_model\b", re.IGNORECASE)
RATE_LIMIT = re.compile(r"rate.limit|overloaded", re.IGNORECASE)


class RateLimited(Fault):
    """The whole study should slow down, for `wait_s` if the provider says how long."""

    wait_s: float | None = None


class Unreachable(Fault):
    """No connection could be made, so the provider never saw the request."""


def classify(status: int, error: Json, headers: Mapping[str, str]) -> PlasticityError:
    code = error.get("code")
    if status == 200 and isinstance(code, int):
        status = code
    said = str(error.get("message") or json.dumps(error, ensure_ascii=False))[:500]
    # Only the provider's own words count. Other fields can echo the prompt.
    extras = [each for each in map(error.get, ("metadata", "details")) if isinstance(each, dict)]
    kinds = [each.get(key) for each in extras for key in ("error_type", "error_code")]
    detail = f"{said} {code} {error.get('type')} {kinds}"
    message = said if status == 200 else f"HTTP {status}: {said}"
    wait_s, advice = retry_after(headers, error), headers.get("x-should-retry")
    # A rate limit's advice often mentions billing, so only its code can mean "no credit".
    no_credit = status == 402 or (status != 429 and status < 500 and NO_CREDIT.search(detail))
    if SPEND_LIMIT.search(detail) or (no_credit and wait_s is None):
        return BudgetStop(f"The provider says that the account is out of credit ({message}).")
    if status == 401 or BAD_KEY.search(detail):
        return BadInput(f"The provider refused the API key ({message}). Check model.api_key_env.")
    is_limited = status in (402, 429, 529) or wait_s is not None or RATE_LIMIT.search(detail)
    if is_limited and advice != "false":
        limited = RateLimited(message)
        limited.wait_s = wait_s
        return limited
    if status == 413 or OVERFLOW.search(detail):
        return ContextOverflow(message)
    if status in (404, 405) or 300 <= status < 400 or UNKNOWN_MODEL.search(detail):
        return BadInput(
            f"The provider has no such model or address ({message}). "
            "Check model.name, model.api and model.base_url."
        )
    transient = (status in (200, 408, 409) or status >= 500) and not FILTERED.search(detail)
    return Fault(message, retry=advice == "true" or (transient and advice != "false"))


def retry_after(headers: Mapping[str, str], error: Json | None = None) -> float | None:
    """Return how long the provider asks us to wait. Gemini says so in the body."""
    if re.fullmatch(NUMBER, milliseconds := headers.get("retry-after-ms", "").strip()):
        return min(float(milliseconds) / 1000, MAX_PAUSE_S)
    in_body = re.search(rf'"retryDelay": "({NUMBER})s"', json.dumps((error or {}).get("details")))
    value = headers.get("retry-after", in_body[1] if in_body else "").strip()
    if re.fullmatch(NUMBER, value):
        return min(float(value), MAX_PAUSE_S)
    with suppress(ValueError):
        return min(max(parsedate_to_datetime(value).timestamp() - time.time(), 0), MAX_PAUSE_S)
    return None
