"""A stand-in for Hugging Face on loopback, which serves folders as datasets."""

import hashlib
import json
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from baton_models.support.files import sha256


def _commit(repo):
    return hashlib.sha1(repo.encode()).hexdigest()


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, hub, *arguments):
        self.hub = hub
        super().__init__(*arguments)

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path.startswith("/api/datasets/"):
            self.answer(*path.split("/")[3:7])
        elif self.lacks_token():
            self.reply(401, {"X-Error-Code": "GatedRepo"})
        elif "/resolve/" in path and len(self.hub.fetched) >= self.hub.most_files:
            self.reply(400)
        elif "/resolve/" in path:
            # As the real one does, it sends each download on to another address.
            repo, _, rest = path.removeprefix("/datasets/").partition("/resolve/")
            self.hub.fetched.append(name := rest.partition("/")[2])
            self.send_response(307)
            self.send_header("Location", f"/files/{repo}/{name}")
            self.end_headers()
        else:
            super().do_GET()

    def do_HEAD(self):
        repo, _, rest = unquote(self.path).removeprefix("/datasets/").partition("/resolve/")
        if self.lacks_token():
            self.reply(401, {"X-Error-Code": "GatedRepo"})
        else:
            file = self.hub.datasets[repo] / rest.partition("/")[2]
            about = {"ETag": f'"{sha256(file)}"', "Content-Length": file.stat().st_size}
            self.reply(200, about | {"X-Repo-Commit": _commit(repo)})

    def answer(self, owner, name, question, revision):
        """As on the real one, anyone may list a gated dataset."""
        if not (folder := self.hub.datasets.get(repo := f"{owner}/{name}")):
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        if revision not in ("main", _commit(repo)):
            return self.reply(404, {"X-Error-Code": "RevisionNotFound"})
        answer = {"id": repo, "sha": _commit(repo)}
        if question == "tree":
            files = (file for file in sorted(folder.rglob("*")) if file.is_file())
            answer = [
                {"type": "file", "path": file.relative_to(folder).as_posix(), "size": file.stat().st_size, "oid": "0"}
                for file in files
            ]
        self.reply(200, {"Content-Type": "application/json"}, json.dumps(answer).encode())

    def lacks_token(self):
        return self.hub.token and self.headers["Authorization"] != f"Bearer {self.hub.token}"

    def reply(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def translate_path(self, path):
        owner, name, within = unquote(path).removeprefix("/files/").split("/", 2)
        folder = self.hub.datasets.get(f"{owner}/{name}")
        return str(folder / within) if folder else ""

    def log_message(self, *_):
        pass


@contextmanager
def serve_hub(datasets, token=None):
    """`datasets` maps OWNER/NAME to a folder. The server has its `url`, and the names of the files `fetched`.

    It refuses further downloads once it has sent `most_files`.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), None) as hub:
        hub.RequestHandlerClass = partial(_Handler, hub)
        hub.datasets, hub.token, hub.fetched, hub.url = datasets, token, [], f"http://127.0.0.1:{hub.server_port}"
        hub.most_files = float("inf")
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
