import http.client
import re
import socket
from pathlib import Path
from urllib.parse import quote

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from app.access import Access
from ntma import InputError
from tests.app.serving import serving

SERVER_FILE = Path(__file__).parents[2] / "app" / "server.py"
GUARDED = [
    ("GET", "/"),
    ("GET", "/topics?study=x"),
    ("GET", "/media/report.html"),
    ("GET", "/_stcore/host-config"),
    ("GET", "/_stcore/metrics"),
    ("GET", "/media/x/_stcore/health"),
    ("PUT", "/_stcore/upload_file/session/file"),
]


@pytest.fixture(scope="module", params=["ntma app", "streamlit run"])
def guarded(request, tmp_path_factory):
    if request.param == "ntma app":
        yield request.getfixturevalue("server")
        return
    command = ("streamlit", "run", str(SERVER_FILE), "--server.port", "0")
    with serving(tmp_path_factory.mktemp("streamlit"), command) as server:
        yield server


def ask(port, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    response.read()
    connection.close()
    return response


def cookie_of(server):
    return ask(server.port, f"/?token={server.token}").getheader("Set-Cookie").partition(";")[0]


def socket_opens(port, path="/_stcore/stream", **headers):
    try:
        with connect(f"ws://127.0.0.1:{port}{path}", additional_headers=headers, proxy=None, open_timeout=60):
            return True
    except InvalidStatus:
        return False


def test_binds_to_loopback_with_a_long_random_token(guarded):
    assert guarded.address.startswith("http://127.0.0.1:")
    assert len(guarded.token) >= 40


@pytest.mark.parametrize(("method", "path"), GUARDED)
def test_everything_needs_the_cookie(guarded, method, path):
    assert ask(guarded.port, path, method).status == 403
    assert ask(guarded.port, path, method, Cookie=f"ntma-{guarded.port}=guess").status == 403


def test_only_the_health_check_is_open(guarded):
    assert ask(guarded.port, "/_stcore/health").status == 200


@pytest.mark.parametrize("token", ["", "wrong", "%C3%A9", "%FF"])
def test_a_wrong_token_gets_no_cookie(guarded, token):
    response = ask(guarded.port, f"/?token={token}")
    assert (response.status, response.getheader("Set-Cookie")) == (403, None)


def test_the_token_is_exchanged_for_a_cookie_and_leaves_the_address(guarded):
    response = ask(guarded.port, f"/topics?study=a&token={guarded.token}&topic=3")
    assert (response.status, response.getheader("Location")) == (303, "./topics?study=a&topic=3")
    cookie = response.getheader("Set-Cookie")
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and guarded.token not in cookie

    page = ask(guarded.port, "/", Cookie=cookie_of(guarded))
    assert page.status == 200
    assert page.getheader("Content-Security-Policy").startswith("default-src 'self'")


@pytest.mark.parametrize("pasted", ["{token} ", " {token}\n", "{address}", "  {address} "])
def test_a_pasted_address_or_stray_space_unlocks(guarded, pasted):
    right = pasted.format(token=guarded.token, address=guarded.address)
    assert ask(guarded.port, f"/?token={quote(right, safe='')}").status == 303
    wrong = right.replace(guarded.token, guarded.token[:-1])
    assert ask(guarded.port, f"/?token={quote(wrong, safe='')}").status == 403


def test_the_locked_page_says_when_a_token_is_wrong(browser, server):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.root}/studies?tab=kept")
        assert not page.get_by_text("token is wrong").is_visible()
        for typed, then in (
            ("guess", re.compile("token=guess")),
            (server.address, re.compile(r"studies\?tab=kept$")),
        ):
            page.get_by_label("Address or token").fill(typed)
            page.get_by_role("button", name="Unlock").click()
            page.wait_for_url(then, wait_until="domcontentloaded")
            assert page.get_by_text("token is wrong").is_visible() == (typed == "guess")


def test_signing_in_never_redirects_to_another_site(guarded):
    response = ask(guarded.port, f"//other.example?token={guarded.token}")
    assert response.getheader("Location") == "./other.example"


@pytest.mark.parametrize(
    "host", ["other.example", "127.0.0.1.other.example", "localhost:1@other.example", ""]
)
def test_a_foreign_host_is_refused_even_with_the_token(guarded, host):
    assert ask(guarded.port, f"/?token={guarded.token}", Host=host).status == 403


@pytest.mark.parametrize("origin", ["http://other.example", "http://127.0.0.1:1", "null"])
def test_a_foreign_origin_is_refused_even_with_the_cookie(guarded, origin):
    assert ask(guarded.port, "/", Origin=origin, Cookie=cookie_of(guarded)).status == 403
    assert not socket_opens(guarded.port, Origin=origin, Cookie=cookie_of(guarded))


def test_the_websocket_needs_the_cookie(guarded):
    origin = f"http://127.0.0.1:{guarded.port}"
    assert not socket_opens(guarded.port, Origin=origin)
    assert socket_opens(guarded.port, Origin=origin, Cookie=cookie_of(guarded))


def test_behind_a_reverse_proxy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ("ntma", "app", "--no-browser", "--port", str(port))
    with serving(tmp_path, command, NTMA_URL="https://tools.example/ntma/", NTMA_TOKEN="chosen") as server:
        assert server.address == "https://tools.example/ntma/?token=chosen"
        assert [ask(port, f"{base}/_stcore/health").status for base in ("/ntma", "")] == [200, 200]
        assert ask(port, "/ntma/", Host="tools.example").status == 403
        cookie = ask(port, "/ntma/?token=chosen", Host="tools.example").getheader("Set-Cookie")
        assert "Secure" in cookie and "Path=/ntma" in cookie
        assert ask(port, "/ntma/", Host="tools.example", Cookie=cookie.partition(";")[0]).status == 200

        # A proxy may also put its own name for the server in Host.
        cookie = ask(port, "/ntma/?token=chosen").getheader("Set-Cookie").partition(";")[0]
        assert socket_opens(port, "/ntma/_stcore/stream", Origin="https://tools.example", Cookie=cookie)
        assert not socket_opens(port, "/ntma/_stcore/stream", Origin="http://tools.example", Cookie=cookie)


def test_a_public_address_needs_its_scheme(monkeypatch):
    monkeypatch.setenv("NTMA_URL", "tools.example")
    with pytest.raises(InputError, match="whole address"):
        Access.from_environment()
