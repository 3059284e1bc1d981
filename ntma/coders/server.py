"""One OpenAI-compatible server: who may be sent texts, and how a question gets a JSON reply."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ntma.errors import InputError

if TYPE_CHECKING:
    import openai

KEY_VARIABLE = "NTMA_LM_KEY"
ADDRESS_VARIABLE = "NTMA_LM_URL"
OLLAMA = "http://localhost:11434/v1"
TIMEOUT = 300  # seconds; a model that thinks first is slow on a laptop
RETRIES = 3  # after a timeout, a lost connection, a 429 or a 5xx. The client honours Retry-After

# The client adds headers from OPENAI_* variables, which were meant for another server.
_HEADERS = {
    "host",
    "accept",
    "accept-encoding",
    "authorization",
    "content-length",
    "content-type",
    "user-agent",
}
_THINKING = re.compile(r"\A.*</think>", re.DOTALL)
_LONGEST_COMPLAINT = 300
_TOO_LONG = "its context is too small. Give it 8,192 tokens or more (in Ollama, Settings › Context length)"


class Unusable(Exception):
    """One question got no good answer, though another may. The message ends "… because"."""


class TooMuch(Unusable):
    """A shorter question may get one."""


def host_of(address: str) -> str:
    """Raises unless this is a plain web address."""
    try:
        parts = urlsplit(address.strip())
        is_whole = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        is_whole = False
    # The address is not repeated in these, as it may hold a key.
    if (
        not is_whole
        or not re.fullmatch(r"[\w.:-]+", parts.hostname or "")
        or re.search(r"[\s\\]", address.strip())
    ):
        raise InputError(f"That is no server's address. Give a whole one, such as {OLLAMA}.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(f"Leave any key, user name or “?” out of the address. Put a key in {KEY_VARIABLE}.")
    return str(parts.hostname)


def is_this_computer(host: str) -> bool:
    """By its spelling alone: what a name resolves to can change."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class Server:
    def __init__(
        self, address: str, *, send_to: str | None = None, key: str | None = None, timeout: float = TIMEOUT
    ) -> None:
        """An address off this computer is refused unless `send_to` names its host. Nothing is sent yet."""
        self.host = host_of(address)
        self.is_local = is_this_computer(self.host)
        if not self.is_local and (send_to or "").strip().lower() != self.host:
            raise InputError(
                f"{self.host} is not this computer, and would be sent your texts. If it may have them, "
                f'confirm with send_to="{self.host}", or with --send-to {self.host} in a command.'
            )
        self.address = address.strip().rstrip("/")
        self.timeout = timeout
        self._key = (key or os.environ.get(KEY_VARIABLE, "")).strip()
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InputError("The key holds a space or an unusual character. Copy it again.")
        self._refused: set[str] = set()  # the options that this server does not take

    def __repr__(self) -> str:
        return f"Server({self.address!r})"

    @cached_property
    def _client(self) -> "openai.OpenAI":
        import openai  # it takes a second, which only those who use it should wait

        def tidy(request: Any) -> None:
            for name in set(request.headers) - _HEADERS:
                del request.headers[name]
            request.headers["authorization"] = f"Bearer {self._key or 'none'}"

        # A proxy or a redirect would take the texts to a host that nobody confirmed.
        connection = openai.DefaultHttpxClient(
            trust_env=not self.is_local, follow_redirects=False, event_hooks={"request": [tidy]}
        )
        return openai.OpenAI(
            base_url=self.address,
            api_key="none",
            timeout=self.timeout,
            max_retries=RETRIES,
            http_client=connection,
        )

    def models(self) -> list[str]:
        import openai

        try:
            listed = self._client.with_options(timeout=10, max_retries=0).models.list()
            return sorted(str(model.id) for model in listed.data or ())
        except openai.OpenAIError as error:
            raise self._explained(error) from None
        except (AttributeError, TypeError, ValueError):
            raise self._not_compatible() from None

    def ask(self, model: str, instructions: str, material: Any, schema: dict[str, Any]) -> dict[str, Any]:
        """The reply as an object. A server may ignore the schema, so the caller checks every field."""
        question = json.dumps(material, ensure_ascii=False)
        try:
            completion = self._complete(model, instructions, question, schema)
            choice = completion.choices[0]
            content = str(choice.message.content or "")
            tokens_read = int(completion.usage.prompt_tokens or 0) if completion.usage else 0
        except InputError:
            raise
        except (AttributeError, IndexError, TypeError, ValueError):
            raise self._not_compatible() from None
        # Ollama drops what does not fit, and says so only in this count. No word is less than a token.
        if 0 < tokens_read < len(re.findall(r"\w+", instructions + question)):
            raise TooMuch(_TOO_LONG)
        if choice.finish_reason == "length":
            raise TooMuch(f"its reply was cut off. Perhaps {_TOO_LONG}")
        return _object_in(content)

    def _complete(self, model: str, instructions: str, question: str, schema: dict[str, Any]) -> Any:
        import openai

        wanted: dict[str, Any] = {
            "temperature": 0,
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "reply", "strict": True, "schema": schema},
            },
        }
        options = {name: value for name, value in wanted.items() if name not in self._refused}
        try:
            return self._client.chat.completions.create(
                model=model,
                messages=[{"role": "system", "content": instructions}, {"role": "user", "content": question}],
                **options,
            )
        except openai.APITimeoutError:
            raise TooMuch(f"it did not reply within {self.timeout:g} seconds. Try a smaller model") from None
        except openai.OpenAIError as error:
            if getattr(error, "status_code", None) not in (400, 413, 422):
                raise self._explained(error) from None
            complaint = self._complaint(error)
        if refused := {name for name in options if name in complaint}:
            self._refused |= refused
            return self._complete(model, instructions, question, schema)
        if re.search(r"context|too (long|large)", complaint, re.IGNORECASE):
            raise TooMuch(_TOO_LONG)
        raise Unusable(f"the server refused: {complaint}")

    def _complaint(self, error: Exception) -> str:
        """The server's own words, which may repeat the key."""
        body = getattr(error, "body", None)
        words = str(body.get("message", body) if isinstance(body, dict) else error)
        if self._key:
            words = words.replace(self._key, "[key]")
        return " ".join(words.split())[:_LONGEST_COMPLAINT].rstrip(".")

    def _explained(self, error: Exception) -> InputError:
        status = getattr(error, "status_code", None)
        if status is None:
            return InputError(f"Nothing answers at {self.address}. Start the server, or check the address.")
        if status in (401, 403):  # what it says may hold a part of the key
            return InputError(f"{self.host} refused the key. Check it; it is read from {KEY_VARIABLE}.")
        if 300 <= status < 400:
            return InputError(f"{self.address} points to another address, which is not followed. Give that.")
        remedies = {
            404: "Check the model's name, and that the address ends in /v1.",
            429: "Its limit or your credit is used up. Try again later.",
        }
        remedy = remedies.get(status, "Look at the server's log, then try again.")
        return InputError(f"{self.host} answered with error {status}: {self._complaint(error)}. {remedy}")

    def _not_compatible(self) -> InputError:
        return InputError(
            f"{self.address} does not answer as an OpenAI-compatible server. Most addresses end in /v1."
        )


def _object_in(content: str) -> dict[str, Any]:
    """A model that is not held to the schema may think aloud first, or put a fence around its reply."""
    if not content.lstrip().startswith("{"):
        content = _THINKING.sub("", content)
    try:
        return json.JSONDecoder().raw_decode(content, content.index("{"))[0]
    except (ValueError, RecursionError):
        raise Unusable("its reply was not the JSON that it was asked for. Try a larger model") from None


def record(**fields: Any) -> dict[str, Any]:
    """The schema of an object with exactly these fields."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def words(longest: int) -> dict[str, Any]:
    return {"type": "string", "maxLength": longest}


def list_of(item: dict[str, Any], least: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}
