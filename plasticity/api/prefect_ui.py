"""Start and stop the local Prefect server."""

from plasticity.flows import server
from plasticity.flows.server import prune, stop

__all__ = ["prune", "start", "stop"]


def start() -> str:
    """Return the address of the UI, once the server answers."""
    return server.connect(server.launch())
