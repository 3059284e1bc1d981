"""Downloads, from a stand-in for the hub on this computer."""

import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

from ntma.model import hub

REVISION = "a" * 40
ENCODER = hub.Encoder("maker/tiny", REVISION, 1)


@pytest.fixture
def server(folder, tmp_path, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            served.requests.append((self.path, self.headers["User-Agent"]))
            file = folder / self.path.partition(f"{REVISION}/")[2]
            if served.stalls == "at once":
                finished.wait()
            self.send_response(200 if file.is_file() else served.missing)
            self.send_header("X-Repo-Commit", REVISION)
            self.content = file.read_bytes() if file.is_file() else b""
            self.send_header("ETag", f'"{sha256(self.content).hexdigest()}"')
            if not file.is_file() and served.names_errors:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("Content-Length", len(self.content))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.content[:100])
            if served.stalls == "midway" and self.path.endswith("safetensors"):
                finished.wait()
            self.wfile.write(self.content[100:])

        def log_message(self, *_):
            pass

    served, finished = ThreadingHTTPServer(("127.0.0.1", 0), Hub), threading.Event()
    served.requests, served.stalls, served.missing, served.names_errors = [], None, 404, True
    threading.Thread(target=served.serve_forever, args=(0.02,), daemon=True).start()
    address = f"http://127.0.0.1:{served.server_port}"
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub, "_failures", {})
    yield served
    finished.set()
    for thread in threading.enumerate():
        if isinstance(thread, hub._Transfer):
            thread.join()
    served.shutdown()
    served.server_close()


def test_the_pinned_revision_is_downloaded_once_and_without_telemetry(server, folder):
    seen = []
    assert not ENCODER.is_downloaded
    assert hub.download(ENCODER, seen.append)
    assert (ENCODER.folder / "model.safetensors").read_bytes() == (folder / "model.safetensors").read_bytes()
    assert (seen[-1].stage, seen[-1].fraction) == ("Downloading the encoder (1 MB, once)", 1)
    assert all(REVISION in path and "torch" not in agent for path, agent in server.requests)
    server.requests.clear()
    assert hub.download(ENCODER) and not server.requests


@pytest.mark.parametrize("stalls", ["at once", "midway"])
def test_a_stalled_download_is_given_up_and_not_tried_again_at_once(server, monkeypatch, stalls):
    server.stalls = stalls
    monkeypatch.setattr(hub, "CONTACT_SECONDS", 0.5)
    monkeypatch.setattr(hub, "STALL_SECONDS", 0.5)
    assert not hub.download(ENCODER)
    server.requests.clear()
    assert not hub.download(ENCODER) and not server.requests


@pytest.mark.parametrize(("status", "downloads"), [(404, True), (400, False)])
def test_a_mirror_may_lack_an_optional_file_but_not_fail_on_it(server, status, downloads):
    server.missing, server.names_errors = status, False
    assert hub.download(ENCODER) == downloads


def test_a_mix_of_languages_takes_the_multilingual_encoder():
    assert [hub.encoder_for(each) for each in (["en"], ["en", "fr"], ["de"])] == [
        hub.ENGLISH,
        *[hub.MULTILINGUAL] * 2,
    ]
