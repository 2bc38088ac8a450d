"""An HTTP proxy on loopback, through which a test can watch and upset a server's traffic."""

import http.client
import json
import threading
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes

    @property
    def is_commit(self):
        return self.method == "POST" and "/tables/" in self.path


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: tuple = ()

    @staticmethod
    def of(status, document):
        return Reply(status, json.dumps(document).encode())


class CatalogProxy:
    """`handle` answers each request, by default with `forward`. None drops the connection."""

    def __init__(self, target):
        self.target = target.removeprefix("http://")
        self.handle = self.forward
        self.requests = []
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if self.headers["Transfer-Encoding"] == "chunked":
                    # It goes on as it came, with its framing.
                    while (size := self.rfile.readline()) != b"0\r\n":
                        body += size + self.rfile.read(int(size, 16) + 2)
                    body += size + self.rfile.readline()
                request = Request(self.command, self.path, self.headers, body)
                proxy.requests.append(request)
                reply = proxy.handle(request)
                if reply is None:
                    self.close_connection = True
                    return
                self.send_response_only(reply.status)
                for name, value in dict(
                    [("Content-Length", len(reply.body)), *reply.headers]
                ).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(reply.body)

            do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = answer

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        # A client that was killed, or has timed out, is no error here.
        self._server.handle_error = lambda *_: None
        self.uri = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def forward(self, request):
        connection = http.client.HTTPConnection(self.target)
        try:
            headers = dict(request.headers) | {"Accept-Encoding": "identity"}
            connection.request(request.method, request.path, request.body, headers)
            reply = connection.getresponse()
            # The length holds only for the body as it is, and a HEAD has none.
            dropped = ["Transfer-Encoding"] + ["Content-Length"] * (request.method != "HEAD")
            kept = tuple(pair for pair in reply.getheaders() if pair[0] not in dropped)
            return Reply(reply.status, reply.read(), kept)
        finally:
            connection.close()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
