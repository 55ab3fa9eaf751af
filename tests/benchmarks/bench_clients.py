"""Several clients at one `inward serve`, and what it adds to its engine's own time."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from json import dumps, loads
from pathlib import Path
from statistics import median

from measuring import report
from subject import HANDBOOK, QUESTION

import inward
from inward import internalize, no_progress
from inward_ask import Request, find_subject
from inward_ask._pipeline.briefing import briefed
from inward_ask._pipeline.find import find
from inward_llamacpp._adapter import read_notes
from inward_llamacpp._prompt import Prompter
from inward_models import DEFAULT_MODEL
from support import Cli
from support.engines import running
from support.serving import serving_process

TOKENS = 64
LONG = "Write down everything that the document says."


class Client:
    """Plain HTTP, since OpenAI's library would take its own time from the same two cores."""

    def __init__(self, server):
        self.address = server.client.base_url.host, server.client.base_url.port
        self.headers = {"Authorization": f"Bearer {server.client.api_key}"}

    def pieces(self, name, question, tokens):
        body = {"messages": [{"role": "user", "content": question}], "max_tokens": tokens}
        body |= {"model": name, "stream": True}
        connection = HTTPConnection(*self.address)
        connection.request("POST", "/v1/chat/completions", dumps(body), self.headers)
        with connection.getresponse() as response:
            assert response.status == 200, response.read()
            for line in response:
                if line.startswith(b"data: {") and loads(line[6:])["choices"][0]["delta"].get(
                    "content"
                ):
                    yield
        connection.close()

    def first_token(self, name):
        started, stream = time.perf_counter(), self.pieces(name, QUESTION, 2)
        next(stream)
        seconds = time.perf_counter() - started
        list(stream)
        return seconds

    def rate(self, names):
        started = time.perf_counter()
        with ThreadPoolExecutor(len(names)) as pool:
            count = sum(pool.map(lambda name: len(list(self.pieces(name, LONG, TOKENS))), names))
        return count / (time.perf_counter() - started)


def throughput(client, names):
    rounds = [(client.rate([names[n % 4]]), client.rate(names)) for n in range(5)]
    one, four = map(median, zip(*rounds[1:], strict=True))
    detail = f"{four:.1f} tokens a second, {one:.1f}"
    report("four clients, over one", four / one, detail, at_least=1.35)


def beside_others(client, names):
    alone, beside = [], []
    for _ in range(7):
        alone.append(client.first_token(names[0]))
        next(stream := client.pieces(names[1], LONG, TOKENS))
        beside.append(client.first_token(names[0]))
        list(stream)
    alone, beside = median(alone), median(beside)
    detail = f"{beside:.2f} s, {alone:.2f} s"
    report("first token beside a long answer, over alone", beside / alone, detail, at_most=3)
    with ThreadPoolExecutor() as pool:
        reading, waits = pool.submit(client.first_token, "unread"), []
        while not reading.done():
            time.sleep(1.5)
            waits.append(client.first_token(names[0]))
    detail = f"{median(waits):.2f} s, at worst {max(waits):.2f} s"
    report("first token beside a reading, over alone", median(waits) / alone, detail)


def overhead(client, kernel, name):
    """The engine's own time is a restore and the first token, from the same state and tokens."""
    client.first_token(name)
    [listed] = (a for a in internalize.list_artifacts(kernel) if "parts" in a.source_path)
    artifact = internalize.verify(kernel, listed.artifact_id)
    with running(kernel, DEFAULT_MODEL) as engine:
        notes, server = read_notes(artifact.adapter), engine.start(engine.window).server
        asked, subject = Request(QUESTION), find_subject(kernel, collection=name)
        messages = briefed(asked, find(kernel, asked, subject, no_progress), subject.recipe)
        prompt = Prompter(engine, notes.document, notes.head).prompt(messages)

        def bare():
            started = time.perf_counter()
            server.restore(0, artifact.adapter)
            events = server.complete(0, prompt, n_predict=2, temperature=0)
            next(event for event in events if event["content"])
            seconds = time.perf_counter() - started
            list(events)
            return seconds

        rounds = [(bare(), client.first_token(name)) for _ in range(61)]
    own, ours = map(median, zip(*rounds[1:], strict=True))
    detail = f"{ours * 1e3:.0f} ms, {own * 1e3:.0f} ms"
    report(
        "a collection: added to the first token, in %", (ours / own - 1) * 100, detail, at_most=10
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        cli = Cli(Path(temporary, "home"), Path(temporary))
        sources = [Path(temporary, f"{number}.md") for number in range(6)]
        for number, source in enumerate(sources):
            source.write_text(f"Copy {number}.\n\n{HANDBOOK.read_text()}")
        sources[5].write_text(HANDBOOK.read_text().replace("#", "") * 4)  # one long part
        cli("collections", "add", "handbook", sources[4], "--part-size=20kB")
        cli("collections", "add", "unread", sources[5], "--part-size=20kB")
        with serving_process(cli, "--source", *sources[:4]) as process:
            names = [name for name in process.names if name.startswith("int_")]
            overhead(Client(process), inward.Kernel.load(home=cli.home), "handbook")
            throughput(Client(process), names)
            beside_others(Client(process), names)
