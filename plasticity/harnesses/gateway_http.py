"""The HTTP server on a sandbox's one open port."""

import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any

MAX_REQUEST_BYTES = 32 * 1024**2
MAX_CONNECTIONS = 64
SEND_TIMEOUT_S = 30
PASSED_HEADERS = ("anthropic-beta",)


class Exchange:
    """One request, and the way back. An agent that hangs up does not disturb the call."""

    def __init__(
        self, path: str, headers: Mapping[str, str], content: bytes, way_back: socket.socket
    ) -> None:
        self.path, self.headers, self.content = path, headers, content
        self.begun = self.whole = self._gone = False
        self._way_back = way_back
        self._held: tuple[int, str, bytes] | None = None

    def forward(self, chunk: bytes) -> None:
        self._send(200, "text/event-stream", chunk)

    def hold(self, status: int, content_type: str, rest: bytes) -> None:
        self._held = status, content_type, rest

    def finish(self) -> None:
        if self._held:
            self._send(*self._held, ending=b"0\r\n\r\n")
            self.whole = True

    def refuse(self, status: int, message: str) -> None:
        """In a shape that all three APIs' clients read. A stream that has begun is just cut."""
        if not self.begun:
            error = {
                "type": "error",
                "error": {"type": "invalid_request_error", "message": message},
            }
            self.hold(status, "application/json", json.dumps(error).encode())
            self.finish()

    def _send(self, status: int, content_type: str, chunk: bytes, ending: bytes = b"") -> None:
        head = (
            f"HTTP/1.1 {status} \r\nContent-Type: {content_type}\r\nTransfer-Encoding:"
            " chunked\r\n\r\n"
        )
        framed = b"%x\r\n%b\r\n" % (len(chunk), chunk) if chunk else b""
        data, self.begun = (b"" if self.begun else head.encode()) + framed + ending, True
        try:
            if not self._gone:
                self._way_back.sendall(data)
        except OSError:
            self._gone = True


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        readable = length.isdecimal() and len(length) < 10 and int(length) <= MAX_REQUEST_BYTES
        content = self.rfile.read(int(length)) if readable else b""
        headers = {name: ",".join(self.headers.get_all(name, [])) for name in PASSED_HEADERS}
        passed = {k: v for k, v in headers.items() if v and v.isascii() and v.isprintable()}
        exchange = Exchange(self.path.partition("?")[0], passed, content, self.connection)
        self.connection.settimeout(SEND_TIMEOUT_S)
        self.server(exchange)
        self.connection.settimeout(None)
        self.close_connection |= not (readable and exchange.whole)

    def do_GET(self) -> None:
        self.send_error(404)

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def serving(answer: Callable[[Exchange], None]) -> Iterator[int]:
    """Yields the descriptor over which the sandbox sends its listening socket."""
    ours, theirs = socket.socketpair()
    listeners: list[socket.socket] = []
    room = threading.Semaphore(MAX_CONNECTIONS)

    def converse(connection: socket.socket) -> None:
        with connection, suppress(OSError):
            Handler(connection, ("sandbox", 0), answer)  # type: ignore[arg-type]
        room.release()

    def accept() -> None:
        with suppress(OSError, IndexError):
            listeners.append(socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]))
            while connection := listeners[0].accept()[0]:
                if room.acquire(blocking=False):
                    threading.Thread(target=converse, args=[connection], daemon=True).start()
                else:
                    connection.close()

    accepting = threading.Thread(target=accept, daemon=True)
    accepting.start()
    with ours:
        try:
            with theirs:
                yield theirs.fileno()
        finally:
            while accepting.is_alive():
                # Shutting a socket down is what wakes the thread that waits on it.
                for each in [ours, *listeners]:
                    with suppress(OSError):
                        each.shutdown(socket.SHUT_RDWR)
                accepting.join(0.01)
            for listener in listeners:
                listener.close()
