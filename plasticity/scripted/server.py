"""Serve the scripted learner as a chat-completions endpoint on loopback."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from plasticity.scripted.learner import respond
from plasticity.scripted.messages import Prompt, Say

CHARACTERS_PER_TOKEN = 4


def read_prompt(body: dict[str, Any]) -> Prompt:
    system, *messages = body["messages"]
    said = [""]
    for message in messages:
        if message["role"] == "assistant":
            said.append("")
        else:
            said[-1] += message["content"]
    replies = [message["content"] or "" for message in messages if message["role"] == "assistant"]
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    return Prompt(system["content"], tools, said, replies)


def completion(body: dict[str, Any], say: Say) -> dict[str, Any]:
    calls = [
        {
            "id": f"call_{len(body['messages'])}_{number}",
            "type": "function",
            "function": {"name": name, "arguments": arguments},
        }
        for number, (name, arguments) in enumerate(say.calls)
    ]
    message = {"role": "assistant", "content": say.text, "tool_calls": calls}
    prompt_tokens = len(json.dumps([body.get("tools"), body["messages"]])) // CHARACTERS_PER_TOKEN
    output_tokens = len(json.dumps(message)) // CHARACTERS_PER_TOKEN
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [
            {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}
        ],
        "usage": {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": output_tokens,
            "total_tokens": prompt_tokens + output_tokens,
        },
    }


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        content = json.dumps(completion(body, respond(read_prompt(body)))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


@contextmanager
def serving() -> Iterator[str]:
    """Yields the base URL."""
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
