"""ingest_mock.py FOLDER STATUS...: a stand-in for Pyroscope's /ingest on loopback.

It answers with each status in turn and then with 200, and keeps what it accepts in FOLDER, as FROM.taken.
"""
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlparse

folder, statuses = Path(sys.argv[1]), [int(status) for status in sys.argv[2:]]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = statuses.pop(0) if statuses else 200
        if status == 200:
            (folder / f"{parse_qs(urlparse(self.path).query)['from'][0]}.taken").write_bytes(body)
        self.send_response(status)
        self.end_headers()


server = HTTPServer(("127.0.0.1", 0), Handler)
(folder / "url").write_text(f"http://127.0.0.1:{server.server_port}")
server.serve_forever()
