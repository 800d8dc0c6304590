"""A small Hugging Face Hub on loopback, with the faults of a real one.

The part of a repository's name after the owner chooses how the server behaves:

    missing, gated, bare, busy, broken    fail as `FAILURES` says
    private                               is missing, unless the token is "secret"
    page                                  sends a login page for every file
    cut, stall                            send headers, then hang up or send nothing more
    mute                                  never answers
"""

import hashlib
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

FAILURES = {
    "missing": (401, "RepoNotFound"),
    "gated": (403, "GatedRepo"),
    "bare": (404, "EntryNotFound"),
    "busy": (429, ""),
    "broken": (500, ""),
}


class Hub(ThreadingHTTPServer):
    """Serves, inside a `with`, the files in `folder_of(name, revision)`.

    Setting `behaviour` makes every repository behave so.
    """

    def __init__(self, folder_of):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder_of, self.behaviour, self.closing = folder_of, None, threading.Event()
        self.endpoint = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()


def client_variables(endpoint, home):
    """The environment of a process that knows only this Hub, and keeps its cache in `home`."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    return kept | quiet | {"HF_ENDPOINT": endpoint, "HF_HOME": str(home)}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        verb = "/tree/" if self.path.startswith("/api/") else "/resolve/"
        repository, _, rest = unquote(self.path).partition("?")[0].partition(verb)
        name, (revision, _, file) = repository.rpartition("/")[2], rest.partition("/")
        behaviour, folder = self.server.behaviour or name, self.server.folder_of(name, revision)
        if behaviour == "private" and self.headers["Authorization"] != "Bearer secret":
            behaviour = "missing"
        if behaviour == "mute":
            self.server.closing.wait()
        elif behaviour in FAILURES:
            self.fail(*FAILURES[behaviour])
        elif not revision or not folder.is_dir():
            self.fail(404, "RevisionNotFound")
        elif verb == "/tree/" and (folder / file).is_dir():
            self.send_listing(folder, file)
        elif not (folder / file).is_file():
            self.fail(404, "EntryNotFound")
        else:
            self.send_file(folder, file, behaviour)

    do_HEAD = do_GET

    def send_file(self, root, file, behaviour):
        body = b"<!DOCTYPE html><p>Log in" if behaviour == "page" else (root / file).read_bytes()
        commit = hashlib.sha1(root.name.encode()).hexdigest()
        tag = f'"{hashlib.sha1(body).hexdigest()}"'
        self.start(200, {"X-Repo-Commit": commit, "ETag": tag, "Content-Length": len(body)})
        if self.command == "GET" and behaviour == "stall":
            self.server.closing.wait()
        elif self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if behaviour == "cut" else body)

    def send_listing(self, root, folder):
        paths = (f"{folder}/{path.name}" for path in (root / folder).iterdir())
        body = json.dumps([{"type": "file", "path": path, "size": 0, "oid": ""} for path in paths])
        self.start(200, {"Content-Length": len(body)})
        self.wfile.write(body.encode())

    def fail(self, status, code):
        self.start(status, {"X-Error-Code": code, "Content-Length": 0})

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
