"""Notice when a server has silently cut a prompt to fit its context, as Ollama does."""

from collections.abc import Sequence
from contextlib import suppress

import httpx

from plasticity.config.model import ModelSettings
from plasticity.core.errors import BadInput
from plasticity.models.api import Answer, Json
from plasticity.models.chat import content_parts, text_of
from plasticity.models.transport import UNREADABLE, Transport

# A shorter prompt fits any model, so it cannot have been cut.
LEAST_CUT_TOKENS = 900
OLLAMA_PORT = 11434
# Few texts have fewer bytes to a token than this.
DENSE_BYTES = 2.5


def turns_in(body: Json) -> list[Json]:
    """Return the role and the text of each message in a request of any of the three APIs."""
    opening = {"role": "system", "content": body.get("system") or body.get("instructions")}
    listed = body.get("messages") or body.get("input") or []
    return [
        {"role": turn.get("role", "user"), "content": text}
        for turn in [opening, *(listed if isinstance(listed, list) else [{"content": listed}])]
        if (text := text_in(turn.get("content") or turn.get("output")))
    ]


def text_in(content: str | list[Json] | None) -> str:
    parts = content_parts(content)
    # Anthropic's tool results hold their text one level down.
    return text_of(parts) + "".join(text_in(p.get("content")) for p in parts)


def refuse(body: Json, answer: Answer, model: ModelSettings, transport: Transport) -> None:
    # With these, the agent has asked the provider to shorten its conversation.
    if not answer.usage or body.get("context_management") or body.get("truncation") == "auto":
        return
    try:
        turns = turns_in(body)
    except UNREADABLE:
        return
    read, is_ollama = (
        answer.usage.input_tokens,
        answer.is_from_ollama or f":{OLLAMA_PORT}" in model.url,
    )
    if is_too_few(read, turns) or (is_ollama and overflows(read, turns, model, transport)):
        raise BadInput(
            f"The server read only {read:,} tokens of a longer prompt, so it has cut the prompt."
            " Raise the server's context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and set"
            " model.context_tokens to it.",
            "prompt_cut",
        )


def is_too_few(read: int, turns: Sequence[Json]) -> bool:
    """A word takes at least one token, but marks such as those of a board may share one."""
    words = [word for turn in turns for word in turn["content"].split()]
    size = sum(len(turn["content"]) for turn in turns)
    least = max(
        0.6 * len(words), 0.9 * sum(w[0].isalpha() and len(w) > 1 for w in words), size / 200
    )
    # A prompt that was cut to a usual context length has exactly that many tokens.
    is_a_context_length = read.bit_count() == 1 and 1.3 * least > read
    return least > LEAST_CUT_TOKENS and read > 0 and (read < least or is_a_context_length)


def overflows(read: int, turns: list[Json], model: ModelSettings, transport: Transport) -> bool:
    """Ask Ollama's own API, which can refuse a prompt where its other APIs drop whole messages."""
    size, root = sum(len(turn["content"].encode()) for turn in turns), model.url.removesuffix("/v1")
    with suppress(httpx.HTTPError, *UNREADABLE), transport.lent_client() as http:
        loaded = http.get(f"{root}/api/ps").json()["models"]
        [context] = [
            each["context_length"]
            for each in loaded
            if each["name"].lower() in (model.name.lower(), f"{model.name.lower()}:latest")
        ]
        if read >= context:
            return True
        if len(turns) > 2 and size / DENSE_BYTES > context:
            asked = {"model": model.name, "messages": turns, "truncate": False, "stream": False}
            reply = http.post(f"{root}/api/chat", json=asked | {"options": {"num_predict": 1}})
            return reply.status_code == 400 and "context length" in reply.text
    return False
