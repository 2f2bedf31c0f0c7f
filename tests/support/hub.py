"""The Hugging Face Hub on loopback, as far as its real client needs it."""

import base64
import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from plasticity.scripted.server import Server

REPO = "owner/results"
SHA = "a" * 40


def blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Hub:
    def __init__(self):
        self.files, self.large, self.commits, self.created = {}, {}, [], None
        # What befalls the next commits: "limit", "drop" (after it has landed), "deny" or None.
        self.mishaps = []
        # Every version of every file that the history holds.
        self.history = []
        self._server = Server(("127.0.0.1", 0), Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {"HF_ENDPOINT": self.url, "HF_TOKEN": "made-up-token", "HF_HUB_DISABLE_XET": "1"}

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server.hub, unquote(urlsplit(self.path).path)
        name = path.partition("/resolve/")[2].partition("/")[2]
        if "/tree/" in path:
            self.send(200, [self.entry(name, content) for name, content in hub.files.items()])
        elif path == f"/api/datasets/{REPO}":
            held = hub.created or {}
            is_private = held.get("private") or held.get("visibility") == "private"
            self.send(200, {"id": REPO, "private": bool(is_private)})
        elif name in hub.files:
            self.send(
                200,
                hub.files[name],
                {"ETag": f'"{blob_id(hub.files[name])}"', "X-Repo-Commit": SHA},
            )
        else:
            self.send(404, {})

    do_HEAD = do_GET

    def entry(self, name, content):
        entry = {"type": "file", "path": name, "size": len(content), "oid": blob_id(content)}
        if name.endswith(".parquet"):
            large = {
                "oid": hashlib.sha256(content).hexdigest(),
                "size": len(content),
                "pointerSize": 130,
            }
            entry |= {"oid": SHA, "lfs": large}
        return entry

    def do_PUT(self):
        self.server.hub.large[self.path.rpartition("/")[2]] = self.body()
        self.send(200, {})

    def do_POST(self):
        hub, body = self.server.hub, self.body()
        if self.path == "/api/repos/create":
            status, hub.created = (409, hub.created) if hub.created else (200, json.loads(body))
            self.send(status, {"url": f"{hub.url}/datasets/{REPO}"})
        elif "/preupload/" in self.path:
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = {path: "lfs" if path.endswith(".parquet") else "regular" for path in paths}
            self.send(
                200,
                {
                    "files": [
                        {"path": p, "uploadMode": m, "shouldIgnore": False}
                        for p, m in modes.items()
                    ]
                },
            )
        elif self.path.endswith("/objects/batch"):
            objects = [
                o | {"actions": {"upload": {"href": f"{hub.url}/large/{o['oid']}"}}}
                for o in json.loads(body)["objects"]
            ]
            self.send(200, {"objects": objects})
        elif "/super-squash/" in self.path:
            hub.history = list(hub.files.values())
            self.send(200, {})
        elif "/commit/" in self.path:
            self.commit(hub, [json.loads(line) for line in body.splitlines()][1:])
        else:
            self.send(200, {})

    def commit(self, hub, operations):
        mishap = hub.mishaps.pop(0) if hub.mishaps else None
        if mishap == "limit":
            return self.send(429, {}, {"RateLimit": '"api";r=0;t=1', "Retry-After": 2})
        if mishap == "deny":
            return self.send(403, {"error": "Private storage limit reached"})
        for operation in operations:
            value = operation["value"]
            if operation["key"] == "deletedFile":
                del hub.files[value["path"]]
            else:
                large = operation["key"] == "lfsFile"
                hub.files[value["path"]] = (
                    hub.large[value["oid"]] if large else base64.b64decode(value["content"])
                )
        hub.history += hub.files.values()
        hub.commits.append([operation["value"]["path"] for operation in operations])
        if mishap != "drop":
            self.send(
                200, {"commitUrl": f"{hub.url}/datasets/{REPO}/commit/{SHA}", "commitOid": SHA}
            )

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def send(self, status, body, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
