"""Start and stop the local Prefect server."""

import html
from dataclasses import dataclass

from plasticity.flows import server
from plasticity.flows.server import prune, stop
from plasticity.util import files

__all__ = ["prune", "start", "stop"]


@dataclass(frozen=True)
class Ui:
    address: str
    # These sign a browser in to the local server, once each.
    sign_in_link: str | None = None
    sign_in_page: str | None = None


def start() -> Ui:
    """Return the addresses of the UI, once the server answers."""
    address = server.connect(local := server.launch())
    if not local:
        return Ui(address)
    # Other users can read a browser's command line, so that names only a private file.
    page, target = server.home() / "sign-in.html", html.escape(server.sign_in_link(local))
    files.write_whole(page, f'<meta http-equiv="refresh" content="0; url={target}">')
    return Ui(address, server.sign_in_link(local), page.as_uri())
