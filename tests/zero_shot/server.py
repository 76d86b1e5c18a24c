"""An OpenAI-compatible endpoint on loopback."""

import base64
import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
from PIL import Image


def says(text, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": text, "refusal": refusal}
    return 200, {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}, {}


def fails(status, message="no", code=None, **headers):
    return status, {"error": {"message": message, "code": code}}, {"retry-after-ms": "1", **headers}


def text_of(body):
    return "\n".join(part["text"] for part in body["messages"][0]["content"] if part["type"] == "text")


def pictures_of(body):
    urls = [part["image_url"]["url"] for part in body["messages"][0]["content"] if part["type"] == "image_url"]
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))) for url in urls]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.lock:
            self.server.bodies.append(body)
            self.server.headers.append(self.headers)
            status, reply, headers = self.server.reply(body)
        content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def endpoint(reply, host="127.0.0.1"):
    """`reply(body)` gives the status, the JSON and the headers. `.bodies` holds what was received."""
    with ThreadingHTTPServer((host, 0), _Handler) as server:
        server.reply, server.bodies, server.headers, server.lock = reply, [], [], threading.Lock()
        server.url = f"http://{host}:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
