"""A fake provider's prefix cache, by the rules that Anthropic documents."""

import json

from plasticity.core.records import Usage
from plasticity.core.terms import Split
from plasticity.play.episode import play_episode
from plasticity.scripted.messages import call
from tests.support.provider import Answer
from tests.support.studies import episodes

SHORTEST_CACHED = 1024


def input_cost_of_a_game(runtime, provider, calls=30):
    """A prompt is read from the cache only as far as an earlier one was the same, byte for byte."""
    written = set()

    def respond(prompt):
        body = provider.bodies[-1]
        parts = [body["tools"], body["system"], *body["messages"]]
        prefixes = [json.dumps(parts[: count + 1]) for count in range(len(parts))]
        tokens, read, stored = len(prefixes[-1]) // 4, 0, 0
        if "cache_control" in body and tokens >= SHORTEST_CACHED:
            read = max((len(prefix) // 4 for prefix in prefixes if prefix in written), default=0)
            stored = tokens - read
            written.add(prefixes[-1])
        usage = Usage(
            input_tokens=tokens,
            cached_input_tokens=read,
            cache_write_tokens=stored,
            output_tokens=0,
        )
        return Answer(call("submit_action", action="z9"), usage)

    provider.script = respond
    play_episode(runtime, episodes(runtime, Split.TRAIN)[0])
    assert len(provider.bodies) == calls
    return runtime.ledger.totals().billed_usd
