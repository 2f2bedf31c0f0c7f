"""A memory store as a learner: mem0 keeps solved cases, and recalls the most similar ones."""

import os
from contextlib import contextmanager

from openai import OpenAI

import plasticity

os.environ.setdefault("MEM0_TELEMETRY", "false")
from mem0 import Memory


class Mem0(plasticity.Learner):
    def __init__(self, dimensions=384, recalled=5):
        self.dimensions, self.recalled = dimensions, recalled

    def update(self, step):
        with self.store(step.inventory) as memory:
            for episode in step.episodes:
                if episode.right_answer:
                    solved = {"answer": episode.right_answer}
                    # With infer=True, mem0 would ask the model to extract facts from the text.
                    memory.add(episode.input, user_id="team", metadata=solved, infer=False)

    def recall(self, inventory, observation):
        if not (inventory / "store").exists():
            return None
        with self.store(inventory) as memory:
            found = memory.search(observation, filters={"user_id": "team"}, top_k=self.recalled)
        return "Similar cases, with their right answers:\n" + "\n".join(
            f"<case>\n{each['memory']}\n</case>\n<answer>{each['metadata']['answer']}</answer>"
            for each in reversed(found["results"])
        )

    @contextmanager
    def store(self, inventory):
        # Both of mem0's models are reached through the gateway, so each call is in the bill.
        gateway = plasticity.current_gateway()
        access = {"openai_base_url": gateway.base_url, "api_key": gateway.api_key}
        vectors = {"path": str(inventory / "store"), "on_disk": True}
        memory = Memory.from_config(
            {
                "llm": {"provider": "openai", "config": access | {"model": gateway.model}},
                "embedder": {
                    "provider": "openai",
                    "config": access | {"model": gateway.embedding_model},
                },
                "vector_store": {
                    "provider": "qdrant",
                    "config": vectors | {"embedding_model_dims": self.dimensions},
                },
                "history_db_path": ":memory:",
            }
        )
        # If OPENROUTER_API_KEY is set, mem0 ignores the address above and calls OpenRouter itself.
        memory.llm.client = OpenAI(base_url=gateway.base_url, api_key=gateway.api_key)
        try:
            yield memory
        finally:
            memory.vector_store.client.close()
            memory.close()
