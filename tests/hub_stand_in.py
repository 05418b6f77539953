"""Enough of the Hub, on loopback, for the real client to push and download models and to load datasets."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

TOKEN = "hf_stand_in"
USER = "me"
_ID = r"(?P<name>[^/]+/[^/]+)"
_API = rf"/api/(?P<kind>models|datasets)/{_ID}"


def _sha1(content):
    return hashlib.sha1(content).hexdigest()


@dataclass
class Repository:
    private: bool = False
    commits: dict = field(default_factory=lambda: {"0" * 40: {}})
    branches: dict = field(default_factory=lambda: {"main": "0" * 40})

    def files(self, revision="main"):
        return self.commits[self.branches.get(revision, revision)]

    def commit(self, files, branch="main", sha=None):
        sha = sha or _sha1(repr((len(self.commits), sorted(map(_sha1, files.values())))).encode())
        self.commits[sha], self.branches[branch] = files, sha
        return sha


class Refusal(Exception):
    """Its arguments are the status and the Hub's error code."""


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories, self.large_files, self.requests = {}, {}, []
        self.refuses_commits = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def add(self, name, folder, kind="models", sha=None):
        files = {each.relative_to(folder).as_posix(): each.read_bytes() for each in Path(folder).rglob("*.*")}
        self.repositories.setdefault((kind, name), Repository()).commit(files, sha=sha)

    def files(self, name, revision="main"):
        return self.repositories["models", name].files(revision)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def handle_any(self):
        url = urlsplit(self.path)
        self.query = parse_qs(url.query)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, url.path))
        try:
            for method, pattern, answer in self.routes():
                if self.command in method and (found := re.fullmatch(pattern, url.path)):
                    return answer(**{key: unquote(value) for key, value in found.groupdict().items() if value})
            raise Refusal(404, "")
        except Refusal as refusal:
            status, code, *headers = refusal.args
            self.send({"error": code}, status, {"X-Error-Code": code, **dict(headers)})

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def routes(self):
        return [
            ("POST", "/api/repos/create", self.create),
            ("POST", "/api/validate-yaml", lambda: self.send({})),
            ("POST", rf"{_API}/branch/(?P<revision>.+)", self.branch),
            ("POST", rf"{_API}/preupload/.+", self.preupload),
            ("POST", r"/.+\.git/info/lfs/objects/batch", self.batch),
            ("PUT", r"/large/(?P<oid>\w+)", self.store),
            ("POST", rf"{_API}/commit/(?P<revision>.+)", self.commit),
            ("POST", rf"{_API}/paths-info/(?P<revision>.+)", self.paths),
            ("GET", rf"{_API}/tree/(?P<revision>[^/]+)(?:/(?P<folder>.+))?", self.tree),
            ("GET", rf"{_API}(?:/revision/(?P<revision>.+))?", self.info),
            ("GET HEAD", rf"/(?:(?P<kind>datasets)/)?{_ID}/resolve/(?P<revision>[^/]+)/(?P<path>.+)", self.resolve),
        ]

    def send(self, content, status=200, headers=()):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def check_token(self):
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            raise Refusal(401, "RepoNotFound")

    def find(self, name, kind="models", revision="main"):
        if (repository := self.server.repositories.get((kind, name))) is None:
            raise Refusal(404, "RepoNotFound")
        if repository.private:
            self.check_token()
        if (sha := repository.branches.get(revision, revision)) not in repository.commits:
            raise Refusal(404, "RevisionNotFound")
        return repository, sha

    def create(self):
        self.check_token()
        asked = json.loads(self.body)
        name = f"{asked.get('organization') or USER}/{asked['name']}"
        is_there = ("models", name) in self.server.repositories
        is_private = bool(asked.get("private")) or asked.get("visibility") == "private"
        self.server.repositories.setdefault(("models", name), Repository(is_private))
        self.send({"url": f"{self.server.url}/{name}"}, 409 if is_there else 200)

    def branch(self, revision, **where):
        self.check_token()
        repository, sha = self.find(**where)
        repository.branches.setdefault(revision, sha)
        self.send({})

    def preupload(self, **where):
        paths = [each["path"] for each in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith(".safetensors") else "regular" for path in paths}
        self.send({"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]})

    def batch(self):
        objects = json.loads(self.body)["objects"]
        links = [each | {"actions": {"upload": {"href": f"{self.server.url}/large/{each['oid']}"}}} for each in objects]
        self.send({"objects": links})

    def store(self, oid):
        self.server.large_files[oid] = self.body
        self.send({})

    def commit(self, revision, name, kind):
        self.check_token()
        if self.server.refuses_commits:
            raise Refusal(403, "StorageFull")
        repository, sha = self.find(name, kind, revision)
        files = dict(repository.files(sha))
        for line in map(json.loads, self.body.splitlines()):
            change, value = line["key"], line["value"]
            if change == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif change == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif change == "deletedFile":
                del files[value["path"]]
        sha = repository.commit(files, revision)
        self.send({"commitUrl": f"{self.server.url}/{name}/commit/{sha}", "commitOid": sha})

    def info(self, **where):
        repository, sha = self.find(**where)
        siblings = [{"rfilename": path} for path in repository.files(sha)]
        self.send({"id": where["name"], "sha": sha, "private": repository.private, "siblings": siblings})

    def entries(self, **where):
        repository, sha = self.find(**where)
        files = repository.files(sha)
        folders = sorted({str(parent) for path in files for parent in Path(path).parents} - {"."})
        return [{"type": "directory", "path": path, "oid": sha} for path in folders] + [
            {"type": "file", "path": path, "size": len(own), "oid": _sha1(own)} for path, own in files.items()
        ]

    def tree(self, folder=".", **where):
        is_deep = self.query.get("recursive", [""])[0].lower() == "true"
        inside = [each for each in self.entries(**where) if Path(folder) in Path(each["path"]).parents]
        if not inside and folder != ".":
            raise Refusal(404, "EntryNotFound")
        self.send([each for each in inside if is_deep or Path(each["path"]).parent == Path(folder)])

    def paths(self, **where):
        asked = parse_qs(self.body.decode()).get("paths", [])
        self.send([each for each in self.entries(**where) if each["path"] in asked])

    def resolve(self, path, **where):
        repository, sha = self.find(**where)
        if (content := repository.files(sha).get(path)) is None:
            raise Refusal(404, "EntryNotFound", ("X-Repo-Commit", sha))
        self.send(content, headers={"X-Repo-Commit": sha, "ETag": f'"{_sha1(content)}"'})
