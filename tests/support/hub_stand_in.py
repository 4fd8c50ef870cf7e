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
USER = "me"  # Whose token that is.
API = re.compile(
    r"/api/(?P<kind>model|dataset|space)s/(?P<name>[^/]+/[^/]+)"
    r"(?:/(?P<action>[\w-]+)(?:/(?P<revision>[^/]+)(?:/(?P<path>.*))?)?)?"
)
FILE = re.compile(r"/(?:(?P<kind>dataset|space)s/)?(?P<name>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<path>.+)")


def hash_files(files):
    return sha1(repr([(name, sha1(content).hexdigest()) for name, content in files.items()]).encode()).hexdigest()


@dataclass
class Repository:
    private: bool = False
    files: dict = field(default_factory=dict)  # Of the main branch.
    commits: int = 0
    revisions: dict = field(default_factory=dict)  # The files of other branches, and of earlier commits by hash.

    def find(self, revision):
        for files in (self.files, *self.revisions.values()):
            if revision in (None, "main", hash_files(files)):
                return files
        return self.revisions.get(revision)

    def remember_commit(self):
        commit = hash_files(self.files)
        self.revisions[commit] = dict(self.files)
        return commit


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
            for entry in objects:
                entry["actions"] = {"upload": {"href": f"{hub.url}/large/{entry['oid']}"}}
            return self.answer({"objects": objects})
        match = API.fullmatch(path) or FILE.fullmatch(path)
        repository = match and hub.repositories.get((match["kind"] or "model", match["name"]))
        if not repository:
            return self.answer({"error": "Repository not found"}, 404, X_Error_Code="RepoNotFound")
        files = repository.find(match["revision"])
        if match.re is API and match["action"] == "branch":
            if files is None:
                repository.revisions[match["revision"]] = dict(repository.files)
            return self.answer({}, 200 if files is None else 409)
        if files is None:
            return self.answer({"error": "Revision not found"}, 404, X_Error_Code="RevisionNotFound")
        if match.re is FILE:
            return self.download(files, match["path"])
        if match["action"] == "commit":
            return self.commit(repository, files, match["name"], body)
        if match["action"] in (None, "revision"):
            siblings = [{"rfilename": path} for path in files]
            facts = {"id": match["name"], "sha": hash_files(files), "private": repository.private}
            return self.answer(facts | {"siblings": siblings})
        return self.describe_files(files, match["action"], match["path"] or "", body)

    do_GET = do_HEAD = do_POST = do_PUT = handle_any

    def create(self, request):
        kind, name = request.get("type") or "model", f"{request.get('organization') or USER}/{request['name']}"
        private = bool(request.get("private")) or request.get("visibility") == "private"
        status = 409 if (kind, name) in self.server.repositories else 200
        self.server.repositories.setdefault((kind, name), Repository(private))
        self.answer({"url": f"{self.server.url}/{'' if kind == 'model' else kind + 's/'}{name}"}, status)

    def download(self, files, name):
        if name not in files:
            return self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=hash_files(files))
        content = files[name]
        headers = {"ETag": f'"{sha1(content).hexdigest()}"', "X_Repo_Commit": hash_files(files)}
        if span := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            return self.answer(content[int(span[1]) : int(span[2] or len(content)) + 1], 206, **headers)
        return self.answer(content, **headers)

    def describe_files(self, files, action, folder, body):
        if action == "preupload":
            answers = []
            for entry in json.loads(body)["files"]:
                mode = "lfs" if entry["size"] > 2**20 else "regular"
                answers.append({"path": entry["path"], "uploadMode": mode, "shouldIgnore": False})
            return self.answer({"files": answers})
        entries = [
            {"type": "file", "path": path, "size": len(content), "oid": sha1(content).hexdigest()}
            for path, content in files.items()
        ]
        folders = {path.rpartition("/")[0] for path in files} - {""}
        entries += [{"type": "directory", "path": path, "oid": hash_files(files)} for path in sorted(folders)]
        if action == "paths-info":
            wanted = parse_qs(body.decode())["paths"]
            return self.answer([entry for entry in entries if entry["path"] in wanted])
        if action != "tree" or (folder and folder not in folders):
            return self.answer({}, 404, X_Error_Code="EntryNotFound")
        inside = [entry for entry in entries if entry["path"].startswith(f"{folder}/" if folder else "")]
        is_deep = "recursive=true" in self.path.lower()
        return self.answer([entry for entry in inside if is_deep or entry["path"].rpartition("/")[0] == folder])

    def commit(self, repository, files, name, body):
        if self.server.drops_commits:
            self.close_connection = True
            return None
        repository.remember_commit()
        for line in map(json.loads, body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        repository.commits += 1
        commit = hash_files(files)
        return self.answer({"commitUrl": f"{self.server.url}/{name}/commit/{commit}", "commitOid": commit})
