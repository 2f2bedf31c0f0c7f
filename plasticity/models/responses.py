"""OpenAI Responses, with nothing stored on the server."""

import json
from collections.abc import Iterable
from dataclasses import replace

from plasticity.config.model import ModelSettings
from plasticity.core.records import Message, Reply, ToolCall, ToolResult, UserMessage
from plasticity.models import api
from plasticity.models.api import Answer, Json, Request

PATH = "/responses"
LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")

headers = api.bearer


def body(model: ModelSettings, request: Request) -> Json:
    sent: Json = {
        "model": model.name,
        "instructions": request.system,
        "input": [item for message in request.messages for item in items(message)],
        "tools": [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": True,
            }
            for tool in request.tools
        ],
        "max_output_tokens": model.max_output_tokens,
        "store": False,
        "stream": model.stream,
        **api.sampling(model),
    }
    if not request.system:
        del sent["instructions"]
    if api.caches_at_breakpoints(model):
        if request.system:
            # Only an item of the input can hold a breakpoint.
            sent["input"].insert(0, {"role": "system", "content": sent.pop("instructions")})
        api.mark_shared_prompt(sent, sent["input"], request, "input_text")
    if request.effort:
        sent["reasoning"] = {"effort": request.effort}
        sent["include"] = ["reasoning.encrypted_content"]
    if model.cache:
        sent["prompt_cache_key"] = request.cache_key
    return sent


def items(message: Message) -> list[Json]:
    if isinstance(message, UserMessage):
        return [{"role": "user", "content": message.content}]
    if isinstance(message, ToolResult):
        output = {"call_id": message.tool_call_id, "output": message.content}
        return [{"type": "function_call_output", **output}]
    replayed: list[Json] = list(message.native)
    # The API refuses reasoning that led to nothing, as in a reply that was cut off.
    while replayed and replayed[-1]["type"] == "reasoning":
        replayed.pop()
    return replayed or [{"role": "assistant", "content": message.content or "(no reply)"}]


def assemble(events: Iterable[Json]) -> Json:
    output: list[Json] = []
    whole: Json = {"error": api.CUT_OFF}
    for event in events:
        if event.get("type") == "response.output_item.done":
            output.append(event["item"])
        elif event.get("type") in LAST_EVENTS:
            return {**event["response"], "output": output or event["response"].get("output")}
        elif event.get("type") == "error":
            whole = {"error": event.get("error") or event}
    return whole


def read(body: Json) -> Answer:
    usage = body.get("usage") or {}
    answer = Answer(
        usage=api.openai_usage(usage, "input_tokens", "output_tokens"),
        charge_usd=api.reported_charge(usage),
        model=body.get("model"),
        provider=body.get("provider"),
        price_factor=api.tier_factor(body),
    )
    status, output = body.get("status", "completed"), body.get("output")
    reason = (body.get("incomplete_details") or {}).get("reason")
    truncated = status == "incomplete" and reason == "max_output_tokens"
    if body.get("error"):
        return replace(answer, error=api.as_error(body["error"]))
    if status not in ("completed", "complete") and not truncated:
        return replace(
            answer, error={"message": f"the provider ended the reply: {reason or status}"}
        )
    if not isinstance(output, list):
        return replace(answer, error={"message": "the reply held no answer"})
    uses = [item for item in output if item["type"] == "function_call"]
    calls = api.tool_calls((u.get("call_id"), u.get("name"), u.get("arguments")) for u in uses)
    for use, call in zip(uses, calls, strict=True):
        use["call_id"] = call.id
        if call.malformed is not None:
            use["arguments"] = json.dumps(call.args)
    # Coding agents also have tools that take free text.
    calls += [
        ToolCall(id=item["call_id"], name=item["name"], args={"input": item["input"]})
        for item in output
        if item["type"] == "custom_tool_call"
    ]
    reply = Reply(
        content=texts(output, "message", "content"),
        thinking=texts(output, "reasoning", "summary") or texts(output, "reasoning", "content"),
        tool_calls=calls,
        truncated=truncated,
        native=output,
    )
    return replace(answer, reply=reply)


def texts(output: list[Json], kind: str, field: str) -> str:
    parts = [part for item in output if item["type"] == kind for part in item.get(field) or []]
    return "\n\n".join(part.get("text") or part.get("refusal") or "" for part in parts)
