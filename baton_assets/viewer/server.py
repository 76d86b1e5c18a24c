"""Rerun's web viewer on loopback, showing one recording.

Rerun's own page asks other hosts for a font, and can send analytics. So it is passed on from Rerun's server with a
policy that lets the browser reach this server alone.
"""

import os
import shutil
import socket
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedIOBase
from pathlib import Path
from urllib.parse import urlencode

import rerun as rr

from baton_models.support.errors import BatonError

LOOPBACK = "127.0.0.1"
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:"
_RECORDING = "/recording.rrd"


def viewer_server(file: Path, port: int) -> ThreadingHTTPServer:
    """The file is read at each request, so it is served no longer once a withdrawal has deleted it."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            host = self.headers.get("Host", "")
            # A web site that points its own name at loopback must not get the video.
            if host.partition(":")[0] not in (LOOPBACK, "localhost"):
                self.send_error(HTTPStatus.FORBIDDEN)
            elif self.path == "/":
                options = {"analytics": "off", "persist": 0, "hide_welcome_screen": "true"}
                query = urlencode({"url": f"http://{host}{_RECORDING}", **options})
                self._reply(HTTPStatus.FOUND, {"Location": f"/?{query}"})
            elif self.path != _RECORDING:
                with closing(HTTPConnection(LOOPBACK, port + 1)) as assets:
                    assets.request("GET", "/" + self.path.lstrip("/"))
                    asset = assets.getresponse()
                    headers = {name: value for name, value in asset.getheaders() if name.lower().startswith("content-")}
                    self._reply(asset.status, headers, asset)
            elif file.exists():
                with file.open("rb") as content:
                    self._reply(HTTPStatus.OK, {"Content-Length": str(file.stat().st_size)}, content)
            else:
                self.send_error(HTTPStatus.GONE)

        def _reply(self, status: int, headers: dict[str, str], content: BufferedIOBase | None = None) -> None:
            self.send_response(status)
            for name, value in {**headers, "Content-Security-Policy": POLICY, "Cache-Control": "no-store"}.items():
                self.send_header(name, value)
            self.end_headers()
            if content:
                with suppress(ConnectionError):
                    shutil.copyfileobj(content, self.wfile)

        def log_message(self, *_: object) -> None:
            pass

    try:
        socket.create_server((LOOPBACK, port + 1)).close()
        server = ThreadingHTTPServer((LOOPBACK, port), Handler)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise BatonError(f"port {port} or {port + 1} can't be used ({cause}): choose others with --port") from None
    rr.serve_web_viewer(bind_ip=LOOPBACK, web_port=port + 1, open_browser=False)
    return server
