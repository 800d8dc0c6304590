"""A small Hugging Face Hub on loopback, with the faults of a real one.

A behaviour is one of these. Unless a test sets another, it is the part of a repository's name after
the owner.

    the keys of `FAILURES`    fail as it says
    the keys of `LIMITS`      answer 429 for a second, and say so in a header
    private                   is missing, unless the token is "secret"
    mirror                    says that a file is absent with a bare 404, which names no commit
    page                      sends a login page
    cut, stall                send headers, then hang up or send nothing more
    drop                      hangs up without an answer
    mute                      never answers
"""

import fnmatch
import hashlib
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import unquote

FAILURES = {
    "missing": (401, {"X-Error-Code": "RepoNotFound"}),
    "expired": (401, {"X-Error-Message": "Invalid credentials in Authorization header"}),
    "gated": (403, {"X-Error-Code": "GatedRepo"}),
    "forbidden": (403, {}),
    "bare": (404, {"X-Error-Code": "EntryNotFound"}),
    "unknown": (404, {}),
    "busy": (429, {}),
    "exhausted": (429, {"RateLimit": '"resolvers";r=0;t=200'}),
    "broken": (500, {}),
}
LIMITS = {
    "rate-limit": {"RateLimit": '"resolvers";r=0;t=1'},
    "retry-after": {"RateLimit": '"resolvers";r=7;t=200', "Retry-After": 1},
}


class Request(NamedTuple):
    #: A file's path, or "listing".
    subject: str
    token: str | None


class Hub(ThreadingHTTPServer):
    """Serves, inside a `with`, the files in `folder_of(name, revision)`.

    Setting `behaviour` makes every repository behave so. `faults` gives the behaviour for the
    requests whose subject matches a pattern.
    """

    request_queue_size = 64

    def __init__(self, folder_of):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder_of, self.behaviour, self.faults = folder_of, None, {}
        self.requests, self.commits, self.limited_until = [], {}, None
        self.closing = threading.Event()
        self.endpoint = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def is_limited(self):
        self.limited_until = self.limited_until or time.monotonic() + 1
        return time.monotonic() < self.limited_until


def commit_of(folder):
    return hashlib.sha1(folder.name.encode()).hexdigest()


def client_variables(endpoint, home):
    """The environment of a process that knows only this Hub, and keeps its cache in `home`."""
    theirs = ("HF_", "HUGGING", "TRANSFORMERS_OFFLINE")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "no_proxy": "127.0.0.1"}
    return kept | quiet | {"HF_ENDPOINT": endpoint, "HF_HOME": str(home)}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, (path, _, query) = self.server, self.path.partition("?")
        verb = next((verb for verb in ("/resolve/", "/tree/") if verb in path), "/revision/")
        repository, _, rest = path.partition(verb)
        name, (revision, _, file) = repository.rpartition("/")[2], map(unquote, rest.partition("/"))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        subject = file if verb == "/resolve/" else "listing"
        hub.requests.append(Request(subject, token))
        faults = (fault for glob, fault in hub.faults.items() if fnmatch.fnmatch(subject, glob))
        behaviour = next(faults, hub.behaviour or name)
        if behaviour == "private" and token != "secret":
            behaviour = "missing"
        if self.misbehave(behaviour):
            return
        folder = hub.commits.get((name, revision)) or hub.folder_of(name, revision)
        if not revision or not folder.is_dir():
            return self.send(404, {"X-Error-Code": "RevisionNotFound"})
        commit = commit_of(folder)
        hub.commits[name, commit] = folder
        if verb == "/revision/":
            self.send(200, {}, json.dumps({"id": name, "sha": commit}).encode())
        elif verb == "/tree/" and (folder / file).is_dir():
            self.send(200, {}, _listing(folder, file, "recursive=true" in query.lower()), behaviour)
        elif (folder / file).is_file():
            body = (folder / file).read_bytes()
            tag = f'"{hashlib.sha1(body).hexdigest()}"'
            self.send(200, {"X-Repo-Commit": commit, "ETag": tag}, body, behaviour)
        elif behaviour == "mirror":
            self.send(404, {})
        else:
            self.send(404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})

    do_HEAD = do_GET

    def misbehave(self, behaviour):
        """Whether the request is dealt with, whatever it asked for."""
        if behaviour == "mute":
            self.server.closing.wait()
        elif behaviour in FAILURES:
            self.send(*FAILURES[behaviour])
        elif behaviour in LIMITS and self.server.is_limited():
            self.send(429, LIMITS[behaviour])
        elif behaviour == "page":
            self.send(200, {"Content-Type": "text/html"}, b"<!DOCTYPE html><p>Log in")
        else:
            return behaviour == "drop"
        return True

    def send(self, status, headers, body=b"", behaviour=None):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET" and behaviour == "stall":
            self.server.closing.wait()
        elif self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if behaviour == "cut" else body)

    def log_message(self, *_):
        pass


def _listing(root, folder, is_recursive):
    entries = [
        {
            "type": "file" if path.is_file() else "directory",
            "path": path.relative_to(root).as_posix(),
            "size": path.stat().st_size,
            "oid": "",
        }
        for path in (root / folder).glob("**/*" if is_recursive else "*")
    ]
    return json.dumps(entries).encode()
