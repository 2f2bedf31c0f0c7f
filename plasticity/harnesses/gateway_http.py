"""The gateway's HTTP server, on a sandbox's one open port or on the host's loopback."""

import hmac
import json
import selectors
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

import h11

MAX_REQUEST_BYTES = 32 * 1024**2
MAX_CONNECTIONS = 64
SEND_TIMEOUT_S = 30
# Some clients close their half of a connection at once, and still wait for the reply.
LEAST_PATIENCE_S = 1
# These tell the provider how to read the body, or keep a conversation on one cache. For its newer
# models, Codex lists its tools among the messages and says so with the "lite" header.
PASSED_HEADERS = (
    *("anthropic-beta", "x-openai-internal-codex-responses-lite", "x-codex-beta-features"),
    "session-id",
)


class Exchange:
    """One request and its reply. If the agent hangs up, a call that was sent still goes on."""

    def __init__(
        self,
        path: str,
        headers: Mapping[str, str],
        content: bytes,
        send: Callable[..., None],
        is_closed: Callable[[], bool] = lambda: False,
    ) -> None:
        self.path, self.headers, self.content, self._send_events = path, headers, content, send
        self._is_closed, self._arrived = is_closed, time.monotonic()
        self.begun = self._gone = False
        self._held: tuple[int, str, bytes] | None = None
        self._forwarded: list[bytes] = []

    def is_abandoned(self) -> bool:
        has_waited = time.monotonic() - self._arrived > LEAST_PATIENCE_S
        return self._gone or (has_waited and self._is_closed())

    def whole_reply(self) -> str:
        """Return the reply in the form that `repeat` takes: its type, and then its body."""
        _, content_type, rest = self._held or (0, "", b"")
        return f"{content_type}\n{b''.join([*self._forwarded, rest]).decode(errors='replace')}"

    def repeat(self, whole_reply: str) -> None:
        content_type, _, body = whole_reply.partition("\n")
        self._send(200, content_type, body.encode(), h11.EndOfMessage())

    def forward(self, chunk: bytes) -> None:
        self._forwarded.append(chunk)
        self._send(200, "text/event-stream", chunk)

    def hold(self, status: int, content_type: str, rest: bytes) -> None:
        self._held = status, content_type, rest

    def finish(self) -> None:
        if self._held:
            self._send(*self._held, h11.EndOfMessage())

    def refuse(self, status: int, message: str) -> None:
        """Send an error that clients of all three APIs can read, unless a stream has begun."""
        if not self.begun:
            error = {
                "type": "error",
                "error": {"type": "invalid_request_error", "message": message},
            }
            self.hold(status, "application/json", json.dumps(error).encode())
            self.finish()

    def _send(self, status: int, content_type: str, chunk: bytes, *ending: h11.Event) -> None:
        headers = [("Content-Type", content_type)]
        head = [] if self.begun else [h11.Response(status_code=status, headers=headers)]
        self.begun = True
        try:
            if not self._gone:
                self._send_events(*head, *([h11.Data(data=chunk)] if chunk else []), *ending)
        except (OSError, h11.LocalProtocolError):
            self._gone = True


def serve_connection(
    connection: socket.socket, answer: Callable[[Exchange], None], key: str | None
) -> None:
    """Answer requests until the agent hangs up, or a reply is cut short."""
    http = h11.Connection(h11.SERVER)
    if connection.family != socket.AF_UNIX:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(*events: h11.Event) -> None:
        connection.sendall(b"".join(http.send(event) or b"" for event in events))

    def receive() -> object:
        while (event := http.next_event()) is h11.NEED_DATA:
            if http.they_are_waiting_for_100_continue:
                send(h11.InformationalResponse(status_code=100, headers=[]))
            http.receive_data(connection.recv(1 << 18))
        return event

    while isinstance(request := receive(), h11.Request):
        content = bytearray()
        while len(content) <= MAX_REQUEST_BYTES and isinstance(part := receive(), h11.Data):
            content += part.data
        connection.settimeout(SEND_TIMEOUT_S)
        if request.method == b"POST":
            path = request.target.decode().partition("?")[0]
            # A request that is too large reaches the gateway empty, and is refused there.
            body = bytes(content) if len(content) <= MAX_REQUEST_BYTES else b""
            exchange = Exchange(
                path, passed_headers(request), body, send, partial(is_closed, connection)
            )
            if key is None or has_key(request, key):
                answer(exchange)
            else:
                exchange.refuse(401, "Give the SDK the api_key that came with this base_url.")
        else:
            send(
                h11.Response(status_code=404, headers=[("Content-Length", "0")]), h11.EndOfMessage()
            )
        connection.settimeout(None)
        # This raises an error unless the request and its reply were both whole.
        http.start_next_cycle()


def readable(sockets: list[socket.socket], timeout_s: float | None) -> list[object]:
    with selectors.DefaultSelector() as selector:
        for each in sockets:
            selector.register(each, selectors.EVENT_READ)
        return [key.fileobj for key, _ in selector.select(timeout_s)]


def is_closed(connection: socket.socket) -> bool:
    try:
        return bool(readable([connection], 0)) and not connection.recv(1, socket.MSG_PEEK)
    except (OSError, ValueError):
        return True


def has_key(request: h11.Request, key: str) -> bool:
    given = (v for name, v in request.headers if name in (b"authorization", b"x-api-key"))
    return any(hmac.compare_digest(value.removeprefix(b"Bearer "), key.encode()) for value in given)


def passed_headers(request: h11.Request) -> dict[str, str]:
    given = [(name.decode(), value.decode("latin-1")) for name, value in request.headers]
    joined = {name: ",".join(v for n, v in given if n == name) for name in PASSED_HEADERS}
    return {k: v for k, v in joined.items() if v and v.isascii() and v.isprintable()}


@contextmanager
def serving_on_host(answer: Callable[[Exchange], None], key: str) -> Iterator[int]:
    """Serve those who have the key, as other users can reach the port too. Yield the port."""
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(answer, key) as descriptor:
        with socket.fromfd(descriptor, socket.AF_UNIX, socket.SOCK_STREAM) as channel:
            socket.send_fds(channel, [b"."], [listener.fileno()])
        yield listener.getsockname()[1]


@contextmanager
def serving(answer: Callable[[Exchange], None], key: str | None = None) -> Iterator[int]:
    """Serve requests, and yield the descriptor over which the listening socket is sent."""
    ours, theirs = socket.socketpair()
    # This pair wakes the thread that waits. On macOS, shutting a listener down does not.
    alarm, waker = socket.socketpair()
    connections: set[socket.socket] = set()
    room = threading.Semaphore(MAX_CONNECTIONS)

    def converse(connection: socket.socket) -> None:
        with connection, suppress(OSError, h11.ProtocolError):
            serve_connection(connection, answer, key)
        connections.discard(connection)
        room.release()

    def accept() -> None:
        if alarm in readable([ours, alarm], None):
            return
        with (
            suppress(OSError, IndexError),
            socket.socket(fileno=socket.recv_fds(ours, 1, 1)[1][0]) as listener,
        ):
            listener.setblocking(False)
            while alarm not in readable([listener, alarm], None):
                # The caller may have hung up since.
                with suppress(BlockingIOError, ConnectionAbortedError):
                    admit(listener.accept()[0])

    def admit(connection: socket.socket) -> None:
        if not room.acquire(blocking=False):
            return connection.close()
        connection.setblocking(True)
        connections.add(connection)
        threading.Thread(target=converse, args=[connection], daemon=True).start()

    accepting = threading.Thread(target=accept, daemon=True)
    accepting.start()
    with ours, alarm:
        try:
            with theirs:
                yield theirs.fileno()
        finally:
            # A child process may hold a copy of it, so closing alone might not be seen.
            with waker:
                waker.sendall(b".")
            accepting.join()
            # An SDK on the host would keep its idle connections, and a thread for each, for good.
            for connection in list(connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RD)
