"""What stands in front of the local Prefect server. Prefect itself checks the password."""

import base64
import hmac
import math
import os
import re
import time
from pathlib import Path
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from plasticity.util import locks
from plasticity.util.network import LOOPBACK_NAMES

# These folders are in the server's private home, which is its working folder.
TICKETS, LISTENERS = "sign-in", "listening"
TICKET_LIFE_S = 600
# Prefect's UI keeps its password under this name.
SIGNING_IN = (
    '<script>localStorage.setItem("prefect-password", "{}"); location.replace("/v2/")</script>'
)
EXPIRED = "This link has been used or has expired. For a new one, run: plasticity ui"
NOBODY_LISTENS = (
    "The run that asked this question has ended, so the answer would have no effect. Run the study"
    " again, and answer the question that it then asks."
)


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._password = base64.b64encode(os.environb[b"PREFECT_SERVER_API_AUTH_STRING"])
        # The idle time begins with the first request, because starting can be slow.
        self.last_used = math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            await (answer or self._app)(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """Return our own answer to the request, or None if it is for Prefect."""
        given = request.headers.get("authorization", "").encode()
        is_owner = hmac.compare_digest(given, b"Basic " + self._password)
        if is_owner or self.last_used == math.inf:
            self.last_used = time.monotonic()
        if not is_from_our_own_pages(request):
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        path = request.scope["path"]
        if ticket := re.fullmatch(rf"/{TICKETS}/([\w-]{{1,80}})", path):
            if not redeem(Path(TICKETS, ticket[1])):
                return HTMLResponse(EXPIRED, 403)
            page = SIGNING_IN.format(self._password.decode())
            return HTMLResponse(page, headers={"Cache-Control": "no-store"})
        if is_owner and (run := re.fullmatch(r"/api/flow_runs/([\w-]{1,80})/resume", path)):
            listener = Path(LISTENERS, run[1])
            if listener.exists() and not locks.is_held(listener):
                return JSONResponse({"detail": NOBODY_LISTENS}, 409)
        return None


def is_from_our_own_pages(request: HTTPConnection) -> bool:
    """A site can also point a name of its own at this machine, so the host is checked too."""
    host = request.headers.get("host", "")
    try:
        is_local = urlsplit(f"//{host}").hostname in LOOPBACK_NAMES
    except ValueError:
        return False
    return is_local and request.headers.get("origin") in (None, f"http://{host}")


def redeem(ticket: Path) -> bool:
    try:
        age_s = time.time() - ticket.stat().st_mtime
        ticket.unlink()
    except FileNotFoundError:
        return False
    return age_s < TICKET_LIFE_S
