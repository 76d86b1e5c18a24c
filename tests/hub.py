"""A stand-in for Hugging Face on loopback, which serves folders as datasets."""

import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, hub, *arguments):
        self.hub = hub
        super().__init__(*arguments)

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if self.hub.token and self.headers["Authorization"] != f"Bearer {self.hub.token}":
            self.send_error(401)
        elif "/resolve/" in path:
            # As the real one does, it sends each download on to another address.
            repo, _, rest = path.removeprefix("/datasets/").partition("/resolve/")
            self.hub.fetched.append(name := rest.partition("/")[2])
            self.send_response(307)
            self.send_header("Location", f"/files/{repo}/{name}")
            self.end_headers()
        else:
            super().do_GET()

    def translate_path(self, path):
        owner, name, within = unquote(path).removeprefix("/files/").split("/", 2)
        folder = self.hub.datasets.get(f"{owner}/{name}")
        return str(folder / within) if folder else ""

    def log_message(self, *_):
        pass


@contextmanager
def serve_hub(datasets, token=None):
    """`datasets` maps OWNER/NAME to a folder. The server has its `url`, and the names of the files `fetched`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), None) as hub:
        hub.RequestHandlerClass = partial(_Handler, hub)
        hub.datasets, hub.token, hub.fetched, hub.url = datasets, token, [], f"http://127.0.0.1:{hub.server_port}"
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
