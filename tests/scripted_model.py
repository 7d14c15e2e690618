"""A loopback server that speaks both model APIs and says what a script tells it to. No model is involved."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PIECE = 200


@dataclass
class Reply:
    text: str = ""
    status: int = 200  # any other is an error, with `text` as its message
    ending: str = "finished"  # or "length", or "dropped" for a stream that just closes
    delay: float = 0.0


def fenced(files):
    """A well-formed reply with these files."""
    return "".join(
        f"```{'rust' if path.endswith('.rs') else 'python'}\n{'//' if path.endswith('.rs') else '#'} "
        f"path: {path}\n{text}```\n"
        for path, text in files.items()
    )


def openai_events(reply, pieces):
    def chunk(choices, **more):
        return None, {"id": "1", "object": "chat.completion.chunk", "choices": choices, **more}

    for piece in pieces:
        yield chunk([{"index": 0, "delta": {"content": piece}}])
    if reply.ending != "dropped":
        reason = {"finished": "stop", "length": "length"}[reply.ending]
        yield chunk([{"index": 0, "delta": {}, "finish_reason": reason}])
        yield chunk([], usage={"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18})


def anthropic_events(reply, pieces):
    def event(kind, **fields):
        return kind, {"type": kind, **fields}

    usage = {"input_tokens": 11, "output_tokens": 0}
    yield event("message_start", message={"id": "1", "role": "assistant", "content": [], "usage": usage})
    yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    for piece in pieces:
        yield event("content_block_delta", index=0, delta={"type": "text_delta", "text": piece})
    if reply.ending != "dropped":
        reason = {"finished": "end_turn", "length": "max_tokens"}[reply.ending]
        yield event("content_block_stop", index=0)
        yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 7})
        yield event("message_stop")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        events = {"/v1/chat/completions": openai_events, "/v1/messages": anthropic_events}.get(self.path)
        reply = self.server.answer(body, self.headers) if events else Reply("no such path", status=404)
        time.sleep(reply.delay)
        with suppress(ConnectionError):
            self.send_response(reply.status)
            self.send_header(
                "Content-Type", "text/event-stream" if reply.status == 200 else "application/json"
            )
            self.send_header("Retry-After-Ms", "1")
            self.end_headers()
            if reply.status != 200:
                self.wfile.write(json.dumps({"error": {"type": "error", "message": reply.text}}).encode())
                return
            pieces = [reply.text[at : at + PIECE] for at in range(0, len(reply.text), PIECE)]
            for name, event in events(reply, pieces):
                self.wfile.write(
                    f"{f'event: {name}' if name else ':'}\ndata: {json.dumps(event)}\n\n".encode()
                )

    def log_message(self, *_):
        pass


class ScriptedModel(ThreadingHTTPServer):
    """`with ScriptedModel(step, ...) as model:` serves at `model.url`, and keeps `prompts` and `requests`.

    A step is a text, a `Reply`, or a function from the prompt to either. The last step repeats.
    """

    def __init__(self, *script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = list(script)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.prompts = []
        self.requests = []
        self._turn = threading.Lock()

    def answer(self, body, headers):
        prompt = body["messages"][-1]["content"]
        with self._turn:
            self.prompts.append(prompt)
            self.requests.append((body, headers))
            step = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        reply = step(prompt) if callable(step) else step
        return Reply(reply) if isinstance(reply, str) else reply

    def handle_error(self, *_):
        """A client that is killed in the middle of a request is no error."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
