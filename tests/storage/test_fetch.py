"""`gauss fetch`, against a server on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from gauss_cli.storage import download
from gauss_cli.storage.sources import file_digest
from tests.helpers import gauss

FILES = {"a.csv": b"1,2\n" * 5000, "b.csv": b"3,4\n" * 5000}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        self.server.asked.append(self.path)
        content = FILES[name]
        fault = self.server.fault if name == "b.csv" else None
        if fault and self.server.times == self.server.asked.count(self.path) - 1:
            fault = self.server.fault = None
        if fault in ("404", "429", "503"):
            self.send_response(int(fault))
            self.send_header("Retry-After", "7")
            return self.end_headers()
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return self.wfile.write({"cut": content[:99], "wrong": content[::-1]}.get(fault, content))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    source = {"path": "owner/repo/commit/+odd", "folder": "", "files": checksums}
    entry = {"terms": "Be kind.", "citation": "Some paper.", "sources": [source]}
    monkeypatch.setattr(download, "catalogue", lambda: {"uci": entry})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.fault = None
        running.times = None
        running.asked = []
        running.slept = []
        monkeypatch.setattr("urllib3.util.retry.time.sleep", running.slept.append)
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{running.server_port}")
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def fetched():
    return {path.name: path.read_bytes() for path in Path("data").rglob("*") if path.is_file()}


def test_files_arrive_with_their_terms_and_are_never_replaced(server):
    assert gauss("fetch", "uci").stdout == "Terms: Be kind.\nCite: Some paper.\n"
    assert fetched() == FILES
    assert server.asked[0] == "/owner/repo/commit/%2Bodd/a.csv"
    Path("data/uci/a.csv").write_text("mine")
    assert "left as they are" in gauss("fetch", "uci").stderr
    assert fetched()["a.csv"] == b"mine"
    assert len(server.asked) == 2


@pytest.mark.parametrize(("fault", "cause"), [("404", "404"), ("wrong", "checksum"), ("cut", "")])
def test_a_failed_download_leaves_no_file_and_can_be_resumed(server, fault, cause):
    server.fault = fault
    message = gauss("fetch", "uci", status=1).stderr
    assert cause in message
    assert "by hand, save that one as data/uci/b.csv" in message
    assert fetched() == {"a.csv": FILES["a.csv"]}
    server.fault = None
    gauss("fetch", "uci", "--mirror", download.HOST)
    assert fetched() == FILES
    assert server.asked[-1] == "/uci/b.csv"
    assert len(server.asked) == (6 if fault == "cut" else 3)


@pytest.mark.parametrize("fault", ["429", "503", "cut"])
def test_a_temporary_error_is_retried_after_the_servers_delay(server, fault):
    server.fault = fault
    server.times = 2
    gauss("fetch", "uci")
    assert fetched() == FILES
    assert len(server.asked) == 4
    assert server.slept.count(7) == (0 if fault == "cut" else 2)


def test_the_checksums_are_those_of_the_real_files(third_party):
    found = {
        third_party / name / source["folder"] / file: checksum
        for name, entry in download.catalogue().items()
        for source in entry["sources"]
        for file, checksum in source["files"].items()
    }
    assert len(found) == 321
    assert all(file_digest(path) == found[path] for path in found)
