"""Turn an external agent's requests, which each repeat the earlier ones, into messages."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from plasticity.core.records import ToolResult, UserMessage
from plasticity.models.api import Json, cleaned

SYSTEM_ROLES = ("system", "developer")
# Claude Code puts a line that differs in every call before its system prompt.
NOISE = "x-anthropic-billing-header"


class TranscriptReader:
    def __init__(self) -> None:
        self._known: set[tuple[int, int]] = set()

    def task(self, text: str) -> UserMessage:
        self._known.add((hash(("", text.strip())), 1))
        return UserMessage(content=text)

    def new_messages(self, body: Json) -> list[UserMessage | ToolResult]:
        """Return what the model is told in this request for the first time."""
        heard: list[UserMessage | ToolResult] = []
        times = Counter[int]()
        for role, call_id, text in said(body):
            key = hash((call_id, text.strip()))
            times[key] += 1
            if (key, times[key]) in self._known or text.startswith(NOISE):
                continue
            self._known.add((key, times[key]))
            if call_id:
                heard.append(
                    ToolResult(
                        tool_call_id=cleaned(call_id),
                        content=cleaned(text),
                        is_error=role == "error",
                    )
                )
            elif text.strip():
                heard.append(UserMessage(content=cleaned(text), system=role in SYSTEM_ROLES))
        return heard


def said(body: Json) -> Iterator[tuple[object, str, str]]:
    """Yield the role, tool call id and text of each message that the model did not write."""
    system = {"role": "system", "content": body.get("system") or body.get("instructions")}
    for turn in [system, *blocks(body.get("messages") or body.get("input"))]:
        role, call_id = turn.get("role", "user"), turn.get("tool_call_id") or turn.get("call_id")
        if role == "tool" or "output" in turn:
            yield role, str(call_id), text_of(turn.get("output") or turn.get("content"))
        elif role != "assistant" and turn.get("type") != "reasoning":
            for block in blocks(turn.get("content") or turn.get("text")):
                if block.get("type") == "tool_result":
                    kind = "error" if block.get("is_error") else "tool"
                    yield kind, str(block.get("tool_use_id")), text_of(block.get("content"))
                else:
                    yield role, "", text_of([block])


def blocks(content: Any) -> list[Json]:
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return [{"text": str(content)}] if content else []


def text_of(content: Any) -> str:
    return "\n".join(str(b.get("text", f"[{b.get('type')}]")) for b in blocks(content))
