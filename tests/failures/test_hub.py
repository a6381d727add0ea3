"""A Hub that refuses or cannot be reached, played by a server on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "1" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights" * 10_000}

FETCH = """
import resource, sys
from rewardaudit.engine.download import MODEL_FILES, Repository
from rewardaudit.errors import ModelError

for line in sys.stdin:
    name, revision, room = line.split()
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), 10**9))
    try:
        (file,) = Repository(name, revision).weight_files(*MODEL_FILES)
        print(file.stat().st_size, flush=True)
    except ModelError as error:
        print(error, flush=True)
"""


class Hub(BaseHTTPRequestHandler):
    """Has org/open and org/gated, whose files are listed to all and sent to none."""

    def do_GET(self):
        path = self.path.partition("?")[0]
        if "/org/open" not in path and "/org/gated" not in path:
            self.answer(404, error="RepoNotFound")
        elif path.endswith("/revision/main"):
            self.answer(200, json.dumps({"id": "org/model", "sha": COMMIT}).encode())
        elif "/revision/" in path:
            self.answer(404, error="RevisionNotFound")
        elif "/tree/" in path:
            listed = [
                {"type": "file", "path": name, "size": len(data), "oid": etag(data)}
                for name, data in FILES.items()
            ]
            self.answer(200, json.dumps(listed).encode())
        elif "/org/gated" in path:
            self.answer(401, error="GatedRepo")
        else:
            self.answer(200, FILES[path.rpartition("/")[2]])

    do_HEAD = do_GET  # noqa: N815 (the base class's name)

    def answer(self, status, body=b"", error=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", etag(body))
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def etag(data):
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The client reads HF_ENDPOINT when it is imported, so only a new process sees this."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        for name in [each for each in os.environ if each.startswith(("HF_", "HUGGING"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server
        server.shutdown()


def test_a_gated_model_ends_the_command_with_its_remedy(hub):
    command = [sys.executable, "-m", "rewardaudit", "audit", "org/gated", "--only", "preference"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 2
    assert done.stderr.strip().splitlines()[-1] == (
        'Error: org/gated is gated. Request access on its Hub page, then run "hf auth login".'
    )
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_each_trouble_has_its_own_remedy_and_a_download_works_without_the_network(hub):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-B", "-c", FETCH], **pipes) as process:

        def fetch(name, revision="main", room=10**9):
            print(name, revision, room, file=process.stdin, flush=True)
            return process.stdout.readline()

        assert "shows no such model" in fetch("org/absent")
        assert "no such revision=" in fetch("org/open", "absent")
        assert "File too large. Point HF_HOME" in fetch("org/open", room=20_000)
        assert fetch("org/open") == "70000\n"
        hub.shutdown()
        hub.server_close()
        assert fetch("org/open") == "70000\n"
        assert "refused. Check the name and your connection" in fetch("org/other")
