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
OUT_OF_CREDIT = "The provider says that the account is out of credit"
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
    r"|tool_use_failed|json_validate_failed|output_parse_failed"
)
SPEND_LIMIT = re.compile(r"insufficient_quota|enforced_spend_limit_reached")
UNKNOWN_MODEL = re.compile(r"not a valid model ID|model_not_found|invalid_model\b", re.IGNORECASE)
RATE_LIMIT = re.compile(r"rate.limit|overloaded|slow_down|too.many.requests", re.IGNORECASE)
SETTINGS = (
    r"reasoning(?:[._]\w+)?|thinking|output_config|effort|temperature|top_[pk]|budget_tokens"
    r"|max_(?:output_|completion_)?tokens|stream_options|prompt_cache_\w+"
)
BAD_SETTING = re.compile(
    r"(?:unsupported|unknown|unrecognized)[ _](?:value|parameter|request argument|field|name)"
    r"|extra inputs are not permitted|must be verified|does not support (?:tools|thinking)"
    rf"|(?<![\w.-])(?:{SETTINGS})\b.{{0,80}}"
    r"(?:not supported|unsupported|deprecated|must be|may only|should be|too large|cannot both)"
    rf"|(?:does not support|invalid(?: value for)?)\W+(?:the |parameter )*\W*(?:{SETTINGS})\b",
    re.IGNORECASE,
)
# Such a message is about one conversation, even if it names the thinking in it.
ABOUT_A_MESSAGE = re.compile(r"\b(?:messages|input)[.\[]\d++(?!\]?\.role)")
UNITS_S = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class RateLimited(Fault):
    """The whole study should slow down, for `wait_s` if the provider says how long."""

    wait_s: float | None = None


class BadSetting(BadInput):
    """The provider refuses a setting that every request has, so no call can succeed."""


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
        return BudgetStop(f"{OUT_OF_CREDIT} ({message}).")
    if status == 401 or BAD_KEY.search(detail):
        return BadInput(
            f"The provider refused the API key ({message}). Correct the key in the variable that"
            f" model.api_key_env names."
        )
    is_limited = status in (402, 429, 529) or wait_s is not None or RATE_LIMIT.search(detail)
    if is_limited and advice != "false":
        limited = RateLimited(message)
        limited.wait_s = wait_in(said) if wait_s is None else wait_s
        return limited
    if status == 413 or OVERFLOW.search(detail):
        return ContextOverflow(message)
    if status in (404, 405) or 300 <= status < 400 or UNKNOWN_MODEL.search(detail):
        return BadInput(
            f"The provider has no such model or address ({message}). "
            "Check model.name, model.api and model.base_url."
        )
    names_a_setting = re.fullmatch(SETTINGS, str(error.get("param"))) or BAD_SETTING.search(detail)
    is_filtered = FILTERED.search(detail)
    if status in (400, 422) and names_a_setting and not ABOUT_A_MESSAGE.search(said):
        return BadSetting(
            f"The provider refused a setting ({message}). Change it in the study file, and run the"
            " same command again.",
            "setting_refused",
        )
    transient = (status in (200, 408, 409) or status >= 500) and not is_filtered
    retry = advice == "true" or (transient and advice != "false")
    return Fault(message, retry=retry, may_be_own=bool(is_filtered) or status in (400, 403, 422))


def wait_in(message: str) -> float | None:
    """Read the wait from words such as "Please try again in 1m14.5s"."""
    amount = rf"({NUMBER}) ?(ms|milli|s|m|h)"
    if not (said := re.search(rf"(?i)(?:try again|retry) (?:in|after) ((?:{amount})+)", message)):
        return None
    parts = re.findall(amount, said[1].lower())
    return min(
        sum(float(n) * UNITS_S[unit.replace("milli", "ms")] for n, unit in parts), MAX_PAUSE_S
    )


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
