"""Chat completions: OpenRouter, OpenAI, vLLM, Ollama and llama.cpp."""

import json
from collections.abc import Iterable
from dataclasses import replace

from plasticity.config.settings import ModelSettings
from plasticity.core.records import Message, Reply, ToolResult, UserMessage
from plasticity.models import api
from plasticity.models.api import Answer, Json, Request

PATH = "/chat/completions"
FAILED_FINISHES = ("error", "content_filter", "abort", "insufficient_system_resource")
OPENAI_HOSTS = ("api.openai.com", ".openai.azure.com")
THINKING_FIELDS = ("reasoning", "reasoning_content")

headers = api.bearer


def body(model: ModelSettings, request: Request) -> Json:
    at_openai = model.host.endswith(OPENAI_HOSTS)
    at_openrouter = model.host == "openrouter.ai"
    sent: Json = {
        "model": model.name,
        "messages": [{"role": "system", "content": request.system}, *map(wire, request.messages)],
        **limits(model, model.max_output_tokens, model.stream),
        **api.sampling(model),
        "tools": [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in request.tools
        ],
    }
    if not request.tools:
        del sent["tools"]
    if request.effort and at_openrouter:
        sent["reasoning"] = {"effort": request.effort}
    elif request.effort:
        sent["reasoning_effort"] = request.effort
    # Other makers' models cache without being asked.
    if model.cache and any(word in model.name for word in ("anthropic/", "claude")):
        if request.one_shot:
            last_shared = sent["messages"][request.shared_messages]
            last_shared["content"] = api.cached_text(last_shared["content"])
        else:
            sent["cache_control"] = {"type": "ephemeral"}
    if model.cache and (at_openrouter or at_openai):
        sent["session_id" if at_openrouter else "prompt_cache_key"] = request.cache_key
    return sent


def limits(model: ModelSettings, output_tokens: int, stream: bool) -> Json:
    """The keys that bound a call's cost, and make the provider say what it was."""
    at_openai = model.host.endswith(OPENAI_HOSTS)
    sent: Json = {"max_completion_tokens" if at_openai else "max_tokens": output_tokens}
    if stream:
        sent |= {"stream": True, "stream_options": {"include_usage": True}}
    if model.providers:
        sent["provider"] = {
            "order": model.providers,
            "allow_fallbacks": False,
            "require_parameters": True,
        }
    return sent


def wire(message: Message) -> Json:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.content}
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.content}
    sent: Json = {"role": "assistant", "content": message.content or None}
    signatures = {extra["id"]: extra for extra in message.native[1:]}
    if message.native:
        sent |= message.native[0]
    if message.tool_calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.args)},
                **signatures.get(call.id, {}),
            }
            for call in message.tool_calls
        ]
    elif not message.content:
        # Several providers refuse an empty turn in the history.
        sent["content"] = "(no reply)"
    return sent


def assemble(events: Iterable[Json]) -> Json:
    whole: Json = {}
    choice: Json = {}
    pieces: dict[str, list[str]] = {}
    details: list[Json] = []
    calls: list[Json] = []
    for event in events:
        whole |= {key: value for key, value in event.items() if value}
        for part in event.get("choices") or []:
            choice |= {key: value for key, value in part.items() if value}
            delta = part.get("delta") or {}
            for field in ("content", "refusal", *THINKING_FIELDS):
                if delta.get(field):
                    pieces.setdefault(field, []).append(delta[field])
            for detail in delta.get("reasoning_details") or []:
                join_detail(details, detail)
            for fragment in delta.get("tool_calls") or []:
                join_call(calls, fragment)
    if not choice.get("finish_reason"):
        return {"error": api.CUT_OFF, **whole}
    message: Json = {field: "".join(parts) for field, parts in pieces.items()}
    message |= {"tool_calls": calls, "reasoning_details": details}
    return whole | {"choices": [choice | {"message": message}]}


def join_detail(details: list[Json], fragment: Json) -> None:
    """A signature covers a whole block, so a block's fragments must go back as one."""
    last = details[-1] if details else {}
    field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(fragment.get("type", ""))
    same = all(last.get(key) == fragment.get(key) for key in ("type", "index"))
    if not (field and same) or (last.get("signature") and fragment.get(field)):
        details.append(dict(fragment))
        return
    text = (last.get(field) or "") + (fragment.get(field) or "")
    last |= {key: value for key, value in fragment.items() if value} | {field: text}


def join_call(calls: list[Json], fragment: Json) -> None:
    index, call_id = fragment.get("index"), fragment.get("id")
    call = next((call for call in reversed(calls) if call["index"] == index), None)
    # Some servers give no index, or the same one to every call. A new id then starts a new call.
    if call is None or (call_id and call.get("id", call_id) != call_id):
        calls.append(call := {"index": index, "function": {"name": "", "arguments": ""}})
    call |= {key: fragment[key] for key in ("id", "extra_content") if fragment.get(key)}
    function = fragment.get("function") or {}
    call["function"]["name"] = function.get("name") or call["function"]["name"]
    arguments = function.get("arguments") or ""
    call["function"]["arguments"] += (
        arguments if isinstance(arguments, str) else json.dumps(arguments)
    )


def read(body: Json) -> Answer:
    usage = body.get("usage") or {}
    answer = Answer(
        usage=api.openai_usage(usage, "prompt_tokens", "completion_tokens"),
        charge_usd=api.reported_charge(usage),
        model=body.get("model"),
        provider=body.get("provider"),
    )
    choice = (body.get("choices") or [{}])[0] or {}
    message, finish = choice.get("message"), choice.get("finish_reason")
    if error := body.get("error") or choice.get("error"):
        return replace(answer, error=api.as_error(error))
    if not isinstance(message, dict):
        return replace(answer, error={"message": "the reply held no answer"})
    if finish in FAILED_FINISHES:
        return replace(answer, error={"message": f"the provider ended the reply: {finish}"})
    reply = read_message(message, truncated=finish == "length")
    # Silence is the model's own only if it really ran and chose to stop.
    ran = finish and not (answer.usage and answer.usage.output_tokens == 0)
    if not (ran or reply.content or reply.thinking or reply.tool_calls):
        return replace(answer, error={"message": "the reply held no answer"})
    return replace(answer, reply=reply)


def read_message(message: Json, truncated: bool) -> Reply:
    raw_calls = message.get("tool_calls") or []
    functions = [call.get("function") or {} for call in raw_calls]
    calls = api.tool_calls(
        (call.get("id"), function.get("name"), function.get("arguments"))
        for call, function in zip(raw_calls, functions, strict=True)
    )
    details = message.get("reasoning_details") or []
    fields = ["reasoning_details"] if details else THINKING_FIELDS
    # First the message's own thinking fields, then any signature that rides on a call.
    native = [{field: message[field] for field in fields if message.get(field)}] + [
        {"id": call.id, "extra_content": raw["extra_content"]}
        for call, raw in zip(calls, raw_calls, strict=True)
        if raw.get("extra_content")
    ]
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return Reply(
        content=content,
        thinking=next(filter(None, map(message.get, THINKING_FIELDS)), None)
        or "".join(detail.get("text") or detail.get("summary") or "" for detail in details),
        tool_calls=calls,
        truncated=truncated,
        native=native if any(native) else [],
    )
