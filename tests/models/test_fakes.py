"""The makers' own SDKs read our fakes, so a fake cannot share a misreading with our client."""

import anthropic
import openai
import pytest

from plasticity.core.records import Usage
from plasticity.scripted.messages import Say
from tests.support.provider import Answer
from tests.support.wires import SIGNATURE

SAY = Say("Hello", (("bash", '{"command": "ls"}'),), thinking="Let me see")
USAGE = Usage(input_tokens=1000, cached_input_tokens=700, cache_write_tokens=200, output_tokens=50)
SCHEMA = {"type": "object", "properties": {}}

pytestmark = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(autouse=True)
def script(provider):
    provider.script = lambda prompt: Answer(SAY, USAGE)


def test_chat(provider, stream):
    api = openai.OpenAI(base_url=provider.url, api_key="made-up").chat.completions
    request = {
        "model": "m",
        "messages": [{"role": "system", "content": "s"}, {"role": "user", "content": "u"}],
        "tools": [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}],
    }
    if stream:
        with api.stream(**request) as events:
            reply = events.get_final_completion()
    else:
        reply = api.create(**request)
    message = reply.choices[0].message
    assert (message.content, message.tool_calls[0].function.arguments) == ("Hello", SAY.calls[0][1])
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (1000, 50)
    assert reply.usage.prompt_tokens_details.cached_tokens == 700


def test_anthropic(provider, stream):
    api = anthropic.Anthropic(base_url=provider.url.removesuffix("/v1"), api_key="made-up").messages
    request = {
        "model": "m",
        "max_tokens": 100,
        "system": "s",
        "messages": [{"role": "user", "content": "u"}],
        "tools": [{"name": "bash", "input_schema": SCHEMA}],
    }
    if stream:
        with api.stream(**request) as events:
            reply = events.get_final_message()
    else:
        reply = api.create(**request)
    thinking, text, call = reply.content
    assert (thinking.thinking, thinking.signature) == ("Let me see", SIGNATURE)
    assert (text.text, call.input, reply.stop_reason) == ("Hello", {"command": "ls"}, "tool_use")
    assert (reply.usage.input_tokens, reply.usage.cache_read_input_tokens) == (100, 700)
    assert (reply.usage.cache_creation_input_tokens, reply.usage.output_tokens) == (200, 50)


def test_responses(provider, stream):
    api = openai.OpenAI(base_url=provider.url, api_key="made-up").responses
    request = {
        "model": "m",
        "instructions": "s",
        "input": [{"role": "user", "content": "u"}],
        "tools": [{"type": "function", "name": "bash", "parameters": SCHEMA}],
    }
    if stream:
        with api.stream(**request) as events:
            reply = events.get_final_response()
    else:
        reply = api.create(**request)
    assert (reply.output_text, reply.output[2].arguments) == ("Hello", SAY.calls[0][1])
    assert reply.output[0].encrypted_content == SIGNATURE
    assert (reply.usage.input_tokens, reply.usage.input_tokens_details.cached_tokens) == (1000, 700)
