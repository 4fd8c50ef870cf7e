"""Enough of the Hugging Face Hub, on loopback, for the real client to push to and load from."""

import base64
import json
import re
import threading
from dataclasses import dataclass, field
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlparse

TOKEN = "hf_standInToken123"
API = re.compile(r"/api/(model|dataset|space)s/([^/]+/[^/]+)(?:/([\w-]+)(?:/[^/]+(?:/(.*))?)?)?")
FILE = re.compile(r"/(?:(dataset|space)s/)?([^/]+/[^/]+)/resolve/[^/]+/(.+)")


@dataclass
class Repository:
    private: bool
    files: dict = field(default_factory=dict)
    commits: int = 0

    @property
    def sha(self):
        return sha1(repr([(name, sha1(own).hexdigest()) for name, own in self.files.items()]).encode()).hexdigest()


class Hub(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repositories = {}
        self.large_files = {}
        self.requests = 0
        self.drops_commits = False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, body, status=200, **headers):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        headers = {"Content_Length": len(content), "Content_Type": "application/json"} | headers
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def handle_any(self):
        hub = self.server
        hub.requests += 1
        path = unquote(urlparse(self.path).path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        credentials = self.headers.get("Authorization")
        if path.startswith("/large/"):
            hub.large_files[path.removeprefix("/large/")] = body
            return self.answer({})
        if path == "/api/validate-yaml":
            return self.answer({})
        if self.command == "POST" and "paths-info" not in path and credentials != f"Bearer {TOKEN}":
            return self.answer({"error": f"{credentials} may not write here"}, 403)
        if path == "/api/repos/create":
            return self.create(json.loads(body))
        if path.endswith("/info/lfs/objects/batch"):
            objects = json.loads(body)["objects"]
            return self.answer(
                {
                    "objects": [
                        own | {"actions": {"upload": {"href": f"{hub.url}/large/{own['oid']}"}}} for own in objects
                    ]
                }
            )
        match = API.fullmatch(path) or FILE.fullmatch(path)
        repository = match and hub.repositories.get((match[1] or "model", match[2]))
        if not repository:
            return self.answer({"error": "Repository not found"}, 404, X_Error_Code="RepoNotFound")
        if match.re is FILE:
            return self.download(repository, match[3])
        return self.api(repository, match[2], match[3], match[4] or "", body)

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def create(self, request):
        kind, name = request.get("type") or "model", f"{request['organization']}/{request['name']}"
        private = bool(request.get("private")) or request.get("visibility") == "private"
        status = 409 if (kind, name) in self.server.repositories else 200
        self.server.repositories.setdefault((kind, name), Repository(private))
        self.answer({"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"}, status)

    def download(self, repository, name):
        if name not in repository.files:
            return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=repository.sha)
        content = repository.files[name]
        headers = {"ETag": f'"{sha1(content).hexdigest()}"', "X_Repo_Commit": repository.sha}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            return self.answer(content[int(span[1]) : int(span[2] or len(content)) + 1], 206, **headers)
        return self.answer(content, **headers)

    def api(self, repository, name, action, folder, body):
        entries = [
            {"type": "file", "path": path, "size": len(content), "oid": sha1(content).hexdigest()}
            for path, content in repository.files.items()
        ]
        folders = {path.rpartition("/")[0] for path in repository.files} - {""}
        entries += [{"type": "directory", "path": path, "oid": repository.sha} for path in sorted(folders)]
        if action == "preupload":
            modes = {own["path"]: "lfs" if own["size"] > 2**20 else "regular" for own in json.loads(body)["files"]}
            return self.answer(
                {"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]}
            )
        if action == "commit":
            return self.commit(repository, name, body)
        if action == "paths-info":
            wanted = parse_qs(body.decode())["paths"]
            return self.answer([entry for entry in entries if entry["path"] in wanted])
        if action == "tree":
            if folder and folder not in folders:
                return self.answer({}, 404, X_Error_Code="EntryNotFound")
            inside = [entry for entry in entries if entry["path"].startswith(f"{folder}/" if folder else "")]
            is_deep = "recursive=true" in self.path.lower()
            return self.answer([entry for entry in inside if is_deep or entry["path"].rpartition("/")[0] == folder])
        siblings = [{"rfilename": path} for path in repository.files]
        return self.answer({"id": name, "sha": repository.sha, "private": repository.private, "siblings": siblings})

    def commit(self, repository, name, body):
        if self.server.drops_commits:
            self.close_connection = True
            return None
        for line in map(json.loads, body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                repository.files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                repository.files[value["path"]] = self.server.large_files[value["oid"]]
        repository.commits += 1
        return self.answer(
            {"commitUrl": f"{self.server.url}/{name}/commit/{repository.sha}", "commitOid": repository.sha}
        )
