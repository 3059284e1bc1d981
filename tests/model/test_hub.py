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
            status = 200 if file.is_file() else served.missing
            if self.headers["Authorization"]:
                status = 401
            if served.refusals:
                status = served.refusals.pop()
            self.send_response(status)
            self.send_header("X-Repo-Commit", REVISION)
            self.content = file.read_bytes() if file.is_file() else b""
            self.send_header("ETag", f'"{sha256(self.content).hexdigest()}"')
            if status == 404 and served.names_errors:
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
    served.refusals = []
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
    monkeypatch.setattr(hub, "ENGLISH", ENCODER)
    monkeypatch.setattr("time.sleep", lambda _: None)  # between the client's tries
    yield served
    finished.set()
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
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.15)
    assert not hub.download(ENCODER)
    assert "127.0.0.1 did not answer in time" in hub.why_missing(ENCODER)
    server.requests.clear()
    assert not hub.download(ENCODER) and not server.requests


@pytest.mark.parametrize(("status", "downloads"), [(404, True), (400, False)])
def test_a_mirror_may_lack_an_optional_file_but_not_fail_on_it(server, status, downloads):
    server.missing, server.names_errors = status, False
    assert hub.download(ENCODER) == downloads


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_again_and_named_if_it_stays_so(server, monkeypatch, status):
    server.refusals = [status] * 100
    assert not hub.download(ENCODER)
    assert f"127.0.0.1 answered {status}" in hub.why_missing(ENCODER)
    monkeypatch.setattr(hub, "_failures", {})
    server.refusals = [status] * 4
    assert hub.download(ENCODER)


def test_a_stale_token_is_left_out(server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "stale")
    assert hub.download(ENCODER)


def test_an_interrupted_download_leaves_no_part_behind(server, tmp_path):
    def interrupt(progress):
        if progress.fraction:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hub.download(ENCODER, interrupt)
    assert not ENCODER.is_downloaded and not list(tmp_path.rglob("*.incomplete"))


def test_the_part_of_a_killed_download_is_discarded_but_not_one_that_goes_on(server, tmp_path):
    def leave_a_part(progress):
        for part in tmp_path.rglob("*.incomplete"):
            hub.discard_unfinished()
            assert part.exists()
            parts.append(part)

    parts = []
    assert hub.download(ENCODER, leave_a_part)
    parts[0].write_bytes(b"as a killed process leaves it")
    hub.discard_unfinished()
    assert not parts[0].exists() and ENCODER.is_downloaded


def test_a_mix_of_languages_takes_the_multilingual_encoder():
    assert [hub.encoder_for(each) for each in (["en"], ["en", "fr"], ["de"])] == [
        hub.ENGLISH,
        *[hub.MULTILINGUAL] * 2,
    ]
