"""A page from another origin, in a real Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from inward_serve import Settings
from support import need
from support.serving import serving

PAGE = """<pre id="result"></pre><script type="module">
async function ask(token) {
  try {
    const response = await fetch("%(url)s/chat/completions", {
      method: "POST",
      headers: {"Authorization": "Bearer " + token, "Content-Type": "application/json"},
      body: JSON.stringify({
        model: "notes.txt", stream: true, messages: [{role: "user", content: "The gate?"}],
      }),
    });
    const pieces = [...(await response.text()).matchAll(/"content":"([^"]*)"/g)];
    return [response.status, pieces.map((match) => match[1]).join("")];
  } catch {
    return "blocked";
  }
}
result.textContent = JSON.stringify([await ask("%(token)s"), await ask("wrong")]);
</script>"""
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --virtual-time-budget=20000 --dump-dom""".split()  # noqa: SIM905


@pytest.fixture
def origin(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as pages:
        threading.Thread(target=pages.serve_forever).start()
        yield f"http://127.0.0.1:{pages.server_port}"
        pages.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("allowed", "expected"),
    [
        (["{}/"], [[200, "The gate opens at nine."], [401, ""]]),
        (["https://chat.example"], ["blocked", "blocked"]),
        ([], ["blocked", "blocked"]),
    ],
)
def test_only_an_allowed_page_connects_and_it_needs_the_token(
    kernel, source, tmp_path, origin, allowed, expected
):
    need(shutil.which("chromium"), "chromium")
    allowed = [pattern.format(origin) for pattern in allowed]
    with serving(kernel, source, profile="quotes", allow_origins=allowed) as server:
        (tmp_path / "index.html").write_text(PAGE % {"url": server.url, "token": server.token})
        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
        command = ["chromium", *FLAGS, *as_root, f"--user-data-dir={tmp_path}/profile", origin]
        page = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert json.loads(html.unescape(re.search('"result">(.*?)</pre>', page)[1])) == expected


def test_origins_are_spelled_as_a_browser_does_and_need_the_token():
    given = [" HTTPS://Chat.Example:443/", "http://localhost:3000", "app://obsidian.md", "*"]
    assert Settings(allow_origins=given).allow_origins == ["https://chat.example", *given[1:]]
    for wrong in ("chat.example", "https://chat.example/app", "null", ""):
        with pytest.raises(ValueError, match="is no origin"):
            Settings(allow_origins=[wrong])
    with pytest.raises(ValueError, match="need the token"):
        Settings(allow_origins=["*"], auth=False)
