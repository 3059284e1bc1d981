"""An OpenAI-compatible server on a free loopback port. It codes by keywords, and misbehaves on request."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "mock-1"


def completion(content, finish_reason="stop", prompt_tokens=None):
    """A reply, as `Mock.faults` give one: its status, headers and body."""
    text = content if isinstance(content, str) else json.dumps(content)
    choice = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}
    return 200, {}, {"choices": [choice], "usage": prompt_tokens and {"prompt_tokens": prompt_tokens}}


def refusal(status, message, **headers):
    return status, headers, {"error": {"message": message}}


def material_of(request):
    return json.loads(request["messages"][-1]["content"])


class Mock:
    def __init__(self):
        self.address = ""
        self.requests, self.headers = [], []
        self.keywords = {}  # a topic is raised by these words, or else by the first word of its name
        self.faults = []  # each takes one request's place: a reply, or a function from the request to one
        self.always = None  # the same, for every request. A function may return None to let it pass

    @property
    def sent(self):
        return json.dumps(self.requests, ensure_ascii=False)

    def reply(self, request):
        fault = self.faults.pop(0) if self.faults else self.always
        return (fault(request) if callable(fault) else fault) or completion(self.answer(request))

    def answer(self, request):
        instructions, material = request["messages"][0]["content"], material_of(request)
        if "rough topics" in material:
            names = list(self.keywords) or ["Price", "Delivery"]
            return {"topics": [{"name": n, "description": f"About {n}.", "heading": "All"} for n in names]}
        if "names so far" in material:
            return {
                number: {"name": f"On {passages[0][:30]}", "description": "Described.", "heading": "Named"}
                for number, passages in material["topics"].items()
            }
        if "quotes" in material:
            said = [f"People speak of {material['topic']}.", "Some of them want it changed."]
            return {"sentences": [{"quotes": [n + 1], "sentence": text} for n, text in enumerate(said)]}
        names = re.findall(r"^- ([^\":\n][^:\n]*)", instructions, re.MULTILINE)
        return {number: self.codes(text, names) for number, text in material.items()}

    def codes(self, text, names):
        found = {
            name: re.search(self.keywords.get(name, re.escape(name.split()[0])), text, re.IGNORECASE)
            for name in names
        }
        return [{"quote": hit[0], "topic": name, "tone": "complaint"} for name, hit in found.items() if hit]


@contextmanager
def mock_server() -> Iterator[Mock]:
    mock = Mock()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            mock.headers.append(self.headers)
            listed = 200, {}, {"data": [{"id": MODEL}, {"id": "another"}]}
            self.send(*listed if self.path == "/v1/models" else refusal(404, "Not found"))

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            mock.requests.append(request)
            mock.headers.append(self.headers)
            if (reply := mock.reply(request)) != "hang up":
                self.send(*reply)

        def send(self, status, headers, body):
            data = (body if isinstance(body, str) else json.dumps(body)).encode()
            kind = "text/html" if isinstance(body, str) else "application/json"
            with suppress(OSError):  # the client has stopped waiting
                self.send_response(status)
                for name, value in ({"content-type": kind, "content-length": len(data)} | headers).items():
                    self.send_header(name.replace("_", "-"), str(value))
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        mock.address = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield mock
        finally:
            server.shutdown()
