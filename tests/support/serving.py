"""A live server, in this process or in one of its own, with the official client."""

import json
import threading
from contextlib import contextmanager

import openai

from inward_serve import Server, Settings


def client_for(url, token):
    return openai.OpenAI(base_url=url, api_key=token or "none", max_retries=0)


@contextmanager
def serving(kernel, *sources, model=None, profile=None, **settings):
    with Server(
        kernel, settings=Settings(port=0, **settings), model=model, profile=profile
    ) as server:
        server.names = list(map(server.add_source, sources))
        ready = threading.Event()
        thread = threading.Thread(target=server.serve, kwargs={"on_ready": ready.set})
        thread.start()
        try:
            ready.wait()
            with client_for(server.url, server.token) as server.client:
                yield server
        finally:
            server.stop()
            thread.join()


@contextmanager
def serving_process(cli, *flags, env=None):
    with cli.start("serve", "--port=0", *flags, env=env) as process:
        try:
            announced = json.loads(process.stdout.readline() or process.stderr.read())
            process.names = announced["models"]
            with open(announced["token_file"]) as token:
                process.client = client_for(announced["url"], token.read().strip())
            yield process
        finally:
            process.terminate()


def chat(server, *turns, model=None, **options):
    """The turns are the user's and the assistant's by turns, unless given as messages."""
    roles = "user", "assistant"
    messages = [
        t if isinstance(t, dict) else {"role": roles[n % 2], "content": t}
        for n, t in enumerate(turns)
    ]
    return server.client.chat.completions.create(
        model=model or server.names[0], messages=messages, **options
    )


def text_of(response):
    if hasattr(response, "choices"):
        return response.choices[0].message.content
    return "".join(choice.delta.content or "" for chunk in response for choice in chunk.choices)
