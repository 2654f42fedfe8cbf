"""A scripted web server on the loopback interface, and a source read to its end."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from salientshape.errors import PhotoError
from salientshape.files.prefetch import prefetched
from salientshape.sources.base import SourceSpec
from salientshape.sources.kinds import list_items, open_source


def contents(url, keyword="", **options):
    """Each photo's bytes, or its status, by name; listed and read as two workers would."""
    spec = SourceSpec(str(url), keyword, **options)
    items = list_items(spec)
    reads = zip(items, prefetched(open_source(spec).read, items), strict=True)
    found = {item.image: outcome(read.result) for item, read in reads}
    assert len(found) == len(items)
    return found


def outcome(read, *arguments):
    try:
        return read(*arguments)
    except PhotoError as error:
        return error.status


def versions(url):
    return {item.image: item.version for item in list_items(SourceSpec(str(url), ""))}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self.server.requests.append(self)
        self.server.paths.append(self.path)
        page = self.server.pages.get(urlsplit(self.path).path, 404)
        if isinstance(page, list):  # One answer per request; the last one stays.
            page = page.pop(0) if page[1:] else page[0]
        if callable(page):
            page(self)
        elif isinstance(page, int):
            self.reply(page)
        elif self.server.has_ranges and (span := self.headers["Range"]):
            first, last = map(int, re.findall(r"\d+", span))
            self.reply(206, page[first : last + 1])
        else:
            self.reply(200, page)

    do_HEAD = do_GET

    def reply(self, code, body=b"", **headers):
        self.send_response(code)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command == "GET":
            self.server.sent += len(body)
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`pages` maps a path to bytes, a status code, a function of the handler, or a list of such."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests, self.paths, self.sent, self.has_ranges = {}, [], [], 0, True
        self.url = f"http://127.0.0.1:{self.server_port}"

    def server_bind(self):
        self.socket.bind(self.server_address)  # The base class would look its own name up.
        self.server_port = self.socket.getsockname()[1]


@contextmanager
def serving(tls=None):
    with Server() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            for request in server.requests:
                with suppress(OSError):
                    request.connection.shutdown(2)


def redirect(to):
    return lambda handler: handler.reply(302, Location=to)
