"""Who may use the server: a token exchanged for a cookie, and checks of Host and Origin."""

import hmac
import os
import secrets
from dataclasses import dataclass, field
from urllib.parse import parse_qs, quote, urlencode, urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ntma import InputError
from ntma.files import ASSETS

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
ALL_INTERFACES = {"0.0.0.0", "::", "", None}
HEALTH = "/_stcore/health"
SAFETY_HEADERS = {
    # The browser fetches nothing from elsewhere, whatever a text holds. WebGL charts need the eval.
    "Content-Security-Policy": "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; "
    "frame-ancestors 'self'; form-action 'self'; base-uri 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


@dataclass(frozen=True)
class Access:
    token: str = field(repr=False)
    public_url: str = ""  # the address that browsers use, when a proxy or another name is in between

    @classmethod
    def from_environment(cls) -> "Access":
        public_url = os.environ.get("NTMA_URL", "").rstrip("/")
        if public_url and not public_url.startswith(("http://", "https://")):
            raise InputError(f"NTMA_URL is {public_url!r}. Give a whole address: https://topics.example.org")
        return cls(os.environ.get("NTMA_TOKEN") or secrets.token_urlsafe(32), public_url)

    @property
    def cookie(self) -> str:
        """Derived from the token, so that a browser's cookie store never holds the token itself."""
        return hmac.new(self.token.encode(), b"ntma cookie", "sha256").hexdigest()

    def address(self) -> str:
        host = st.get_option("server.address")
        if host in ALL_INTERFACES:
            host = "localhost"
        elif ":" in host:
            host = f"[{host}]"
        root = self.public_url or f"http://{host}:{st.get_option('server.port')}{_base_path()}"
        return f"{root}/?{urlencode({'token': self.token})}"


class Guard:
    """ASGI middleware in front of every page, WebSocket, upload and download."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self.access = access
        self.public = urlsplit(access.public_url.lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        answer = self._own_answer(HTTPConnection(scope))
        if answer is None:
            # Checked already; on seeing a proxy's Origin, Streamlit would look up our public address.
            del MutableHeaders(scope=scope)["origin"]
            await self.app(scope, receive, send_safely)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, send_safely)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """A refusal or a sign-in, or None for a request that may pass."""
        if request.scope["type"] == "http" and request.scope["path"] in (HEALTH, _base_path() + HEALTH):
            # A container's probe does not know the path in NTMA_URL.
            request.scope["path"] = _base_path() + HEALTH
            return None
        if not self._is_our_host(request):
            return PlainTextResponse("Unknown host. To use this address, set NTMA_URL to it.", 403)
        if not self._is_our_origin(request):
            return PlainTextResponse("Requests from other sites are refused.", 403)
        if any(
            _same(token, self.access.token) for token in _tokens_in(request.query_params.get("token", ""))
        ):
            return self._sign_in(request)
        if _same(request.cookies.get(_cookie_name(request), ""), self.access.cookie):
            return None
        return HTMLResponse((ASSETS / "app" / "locked.html").read_text(encoding="utf-8"), 403)

    def _is_our_host(self, request: HTTPConnection) -> bool:
        arrived_at = (request.scope.get("server") or [None])[0]
        ours = (LOOPBACK | {arrived_at, st.get_option("server.address"), self.public.hostname}) - {None, ""}
        host = request.headers.get("host", "").lower()
        name, _, port = host.rpartition(":")
        return (name if port.isdigit() else host).strip("[]") in ours

    def _is_our_origin(self, request: HTTPConnection) -> bool:
        host = request.headers["host"].lower()
        ours = {f"http://{host}", f"https://{host}", f"{self.public.scheme}://{self.public.netloc}"}
        return "origin" not in request.headers or request.headers["origin"].lower() in ours

    def _sign_in(self, request: HTTPConnection) -> Response:
        rest = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
        # Relative, so that no path can turn the redirect toward another site.
        page = "./" + quote(request.scope["path"].rpartition("/")[2])
        response = RedirectResponse(f"{page}?{rest}" if rest else page, 303, {"Cache-Control": "no-store"})
        response.set_cookie(
            _cookie_name(request),
            self.access.cookie,
            path=_base_path() or "/",
            httponly=True,
            samesite="lax",
            secure=self.public.scheme == "https" or request.scope["scheme"] == "https",
        )
        return response


def _base_path() -> str:
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")


def _cookie_name(request: HTTPConnection) -> str:
    """Cookies ignore ports, so two servers on one machine need two names."""
    port = request.headers["host"].rpartition(":")[2]
    return f"ntma-{port}" if port.isdigit() else "ntma"


def _tokens_in(typed: str) -> list[str]:
    """People paste the token, or the whole address, with whatever space the terminal put around it."""
    return [typed, typed.strip(), *parse_qs(typed.strip().partition("?")[2]).get("token", [])]


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
