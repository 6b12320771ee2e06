"""A proxy on loopback that drops, delays and fails commits, before or after the server has them."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Fault:
    forwards: str
    """When the server gets the request: `first`, `late` (after the answer) or `never`."""
    status: int | None = None
    """The answer. With none, the connection is dropped."""
    retry_after: bool = False
    delay: float = 0


@contextmanager
def proxy(url: str, faults: deque[Fault]) -> Iterator[str]:
    """Each commit takes the next fault, if any is left. The server gets one request at a time."""
    turn = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def forward(self, body: bytes) -> tuple[int, bytes]:
            headers = {
                key: value
                for key, value in self.headers.items()
                if key.lower() != "accept-encoding"
            }
            with turn, closing(HTTPConnection(url.removeprefix("http://"))) as connection:
                connection.request(self.command, self.path, body, headers)
                reply = connection.getresponse()
                return reply.status, reply.read()

        def answer(self, status: int, body: bytes = b"", retry_after: bool = False) -> None:
            self.send_response(status)
            self.send_header("content-length", str(len(body)))
            if retry_after:
                self.send_header("retry-after", "0")
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if not (b"requirements" in body and faults):
                return self.answer(*self.forward(body))
            fault = faults.popleft()
            if fault.forwards == "first":
                self.forward(body)
            if fault.status:
                self.answer(fault.status, retry_after=fault.retry_after)
            time.sleep(fault.delay)
            if fault.forwards == "late":
                self.forward(body)
            return None

        do_GET = do_HEAD = do_POST

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    # Closing then waits for the requests that are late.
    server.daemon_threads = False
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    with server:
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
