"""Anthropic Messages."""

import re
from collections.abc import Iterable
from dataclasses import replace

from plasticity.config.model import ModelSettings
from plasticity.core.records import Message, Reply, ToolResult, Usage, UserMessage
from plasticity.models import api
from plasticity.models.api import Answer, Json, Request

PATH = "/messages"
VERSION = "2023-06-01"
# Models up to 4.5 take a thinking budget in tokens instead of an effort.
BUDGETED = re.compile(
    r"claude-(3|(haiku|sonnet|opus)-4([-.][015])?([-@]\d{8})?(-v\d+(:\d+)?|-latest)?$)"
)
BUDGET_SHARES = {"low": 0.2, "medium": 0.5, "high": 0.8, "xhigh": 0.9, "max": 0.95}
DELTA_FIELDS = ("text", "thinking", "signature", "partial_json")
FAILED_STOPS = ("refusal", "schema_enforcement_failed", "model_context_window_exceeded")


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": VERSION} | ({"x-api-key": key} if key else {})


def body(model: ModelSettings, request: Request) -> Json:
    turns: list[Json] = []
    for message in request.messages:
        role = "assistant" if isinstance(message, Reply) else "user"
        # All results of a turn must come back in one user message.
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += blocks(message)
    sent: Json = {
        "model": model.name,
        "max_tokens": model.max_output_tokens,
        "system": request.system,
        "messages": turns,
        "tools": [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ],
        "stream": model.stream,
        **api.sampling(model),
    }
    if model.cache and request.shared_messages:
        last_shared = turns[request.shared_messages - 1]
        last_shared["content"] = api.cached_text(
            request.messages[request.shared_messages - 1].content
        )
    elif model.cache and request.one_shot and request.system:
        sent["system"] = api.cached_text(request.system)
    elif model.cache and not request.one_shot:
        sent["cache_control"] = {"type": "ephemeral"}
    if not request.system:
        del sent["system"]
    if request.effort in BUDGET_SHARES and BUDGETED.search(model.name):
        budget = max(1024, int(model.max_output_tokens * BUDGET_SHARES[request.effort]))
        sent["thinking"] = {"type": "enabled", "budget_tokens": budget}
    elif request.effort in BUDGET_SHARES:
        sent["thinking"] = {"type": "adaptive", "display": "summarized"}
        sent["output_config"] = {"effort": request.effort}
    elif request.effort == "none":
        # Current models think unless they are told not to.
        sent["thinking"] = {"type": "disabled"}
    return sent


def blocks(message: Message) -> list[Json]:
    if isinstance(message, UserMessage):
        return [{"type": "text", "text": message.content}]
    if isinstance(message, ToolResult):
        return [
            {
                "type": "tool_result",
                "tool_use_id": message.tool_call_id,
                "content": message.content,
                "is_error": message.is_error,
            }
        ]
    if message.content.strip() or message.tool_calls:
        # A solved case's answer did not come from the provider, so it has no blocks.
        return list(message.native) or [{"type": "text", "text": message.content}]
    # The API refuses a turn that is empty or ends in thinking.
    return [*message.native, {"type": "text", "text": "(no reply)"}]


def assemble(events: Iterable[Json]) -> Json:
    message: Json = {"usage": {}}
    content: dict[int, Json] = {}
    pieces: dict[tuple[int, str], list[str]] = {}
    error: Json | None = api.CUT_OFF
    for event in events:
        match event.get("type"):
            case "message_start":
                message |= event["message"]
            case "content_block_start":
                content[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                for field in event["delta"].keys() & DELTA_FIELDS:
                    pieces.setdefault((event["index"], field), []).append(event["delta"][field])
            case "message_delta":
                message |= event["delta"]
                # These counts are cumulative: they replace the earlier ones.
                counts = event.get("usage") or {}
                message["usage"] |= {k: v for k, v in counts.items() if v is not None}
            case "message_stop":
                error = None
                break
            case "error":
                error = event["error"]
                break
    if error:
        # Until the stop reason comes, the output count is only a placeholder.
        return {"error": error, "usage": message["usage"] if message.get("stop_reason") else None}
    for (index, field), parts in pieces.items():
        if field != "partial_json":
            content[index][field] = (content[index].get(field) or "") + "".join(parts)
        elif any(parts):
            content[index]["input"] = "".join(parts)
    return message | {"content": list(content.values())}


def read(body: Json) -> Answer:
    counts = body.get("usage") or {}
    answer = Answer(
        usage=read_usage(counts),
        charge_usd=api.reported_charge(counts),
        model=body.get("model"),
        provider=body.get("provider"),
        price_factor=api.US_ONLY_FACTOR if counts.get("inference_geo") == "us" else 1,
    )
    content, stop = body.get("content"), body.get("stop_reason")
    if body.get("error"):
        return replace(answer, error=api.as_error(body["error"]))
    if stop in FAILED_STOPS:
        details = body.get("stop_details") or {}
        reasons = ". ".join(
            str(details[key]) for key in ("category", "explanation") if details.get(key)
        )
        said = f"the provider ended the reply: {stop}" + (f" ({reasons})" if reasons else "")
        return replace(answer, error={"message": said})
    if not isinstance(content, list):
        return replace(answer, error={"message": "the reply held no answer"})
    uses = [block for block in content if block["type"] == "tool_use"]
    calls = api.tool_calls((use.get("id"), use.get("name"), use.get("input")) for use in uses)
    for use, call in zip(uses, calls, strict=True):
        use |= {"id": call.id, "input": call.args}
    reply = Reply(
        content="".join(block.get("text") or "" for block in content),
        thinking="".join(block.get("thinking") or "" for block in content),
        tool_calls=calls,
        truncated=stop in ("max_tokens", "pause_turn"),
        native=[block for block in content if can_go_back(block)],
    )
    return replace(answer, reply=reply)


def can_go_back(block: Json) -> bool:
    """Return False for blank text and unsigned thinking, which the API refuses in a history."""
    needed = {"text": "text", "thinking": "signature"}.get(block["type"])
    return not needed or bool((block.get(needed) or "").strip())


def read_usage(counts: Json) -> Usage | None:
    if not all(isinstance(counts.get(key), int) for key in ("input_tokens", "output_tokens")):
        return None
    cached = counts.get("cache_read_input_tokens") or 0
    written = counts.get("cache_creation_input_tokens") or 0
    return Usage(
        # Here, unlike elsewhere, the three input counts do not overlap.
        input_tokens=counts["input_tokens"] + cached + written,
        cached_input_tokens=cached,
        cache_write_tokens=written,
        output_tokens=counts["output_tokens"],
    )
