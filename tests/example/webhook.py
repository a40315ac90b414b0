"""webhook.py COMMAND...: runs the command beside a mock pager on loopback, which .env names."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

pages: list[bytes] = []


class Pager(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        pages.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response_only(204)
        self.end_headers()


if __name__ == "__main__":
    server = HTTPServer(("127.0.0.1", 0), Pager)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Path(".env").write_text(f"PAGER_URL=http://127.0.0.1:{server.server_port}/page\n")
    status = subprocess.call(sys.argv[1:])
    print(f"-- pages sent: {len(pages)}")
    sys.exit(status)
