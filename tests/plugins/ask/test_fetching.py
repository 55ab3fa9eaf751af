"""Sources by their address, from a server with TLS on loopback."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest

import inward
import inward_ask
import inward_serve
from inward.internalize import Options
from inward_ask import ask
from support.serving import chat, serving

pytestmark = pytest.mark.slow

GATE = "When does the gate open?"


@pytest.fixture
def web(tmp_path, monkeypatch):
    """`pages` has the status, headers and body for each path."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=a"
    files = "-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = server.pages.get(self.path, (404, {}, b""))
            if self.headers.get("If-None-Match", "") == headers.get("ETag"):
                status, body = 304, b""
            server.statuses.append(status)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url, server.statuses = f"https://127.0.0.1:{server.server_port}", []
        server.pages = {"/gate.txt": (200, {"ETag": '"1"'}, b"The gate opens at nine.\n")}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def kernel(make_kernel, quotes):
    return make_kernel(inward_ask, inward_serve, quotes)


def test_a_copy_is_refreshed_by_its_etag_and_serves_without_the_network(web, kernel):
    def asked():
        options = Options(announce=said.append)
        return ask(kernel, GATE, source=f"{web.url}/gate.txt", profile="quotes", options=options)

    said = []
    assert [asked().cache_hit, asked().cache_hit, web.statuses] == [False, True, [200, 304]]
    web.pages["/gate.txt"] = 200, {"ETag": '"2"'}, b"The gate opens at ten.\n"
    assert (asked().answer, said) == ("The gate opens at ten.", [])
    for trouble in ((503, {}, b""), (200, {"Content-Length": 99}, b"The gate op")):
        web.pages["/gate.txt"] = trouble
        assert (asked().answer, "copy from before" in said.pop()) == (
            "The gate opens at ten.",
            True,
        )


def test_the_header_gives_the_format_and_the_charset(web, cli):
    kind = {"Content-Type": "text/html; charset=koi8-r"}
    web.pages["/%D0%B4%20a.md"] = 200, kind, "<h1>Ворота</h1>".encode("koi8-r")
    web.pages["/"] = 302, {"Location": "/%D0%B4%20a.md"}, b""
    for path in ("/д a.md#top", ""):
        assert cli("read", web.url + path).stdout == "# Ворота\n"
    web.pages["/a.csv"] = 200, {"Content-Type": "application/vnd.ms-excel"}, b"a,b\n1,2\n"
    assert cli("read", f"{web.url}/a.csv").stdout == "a,b\n1,2\n"
    web.pages["/a.txt"] = 200, {"Content-Type": "text/plain; charset=ISO-8859-1"}, b"\x8050\n"
    assert cli("read", f"{web.url}/a.txt").stdout == "€50\n"


def test_what_cannot_be_fetched_is_refused_by_its_cause(web, kernel, monkeypatch):
    web.pages["/huge"] = 200, {"Content-Length": 1 << 40}, b""
    web.pages["/plain"] = 302, {"Location": web.url.replace("https", "http")}, b""
    causes = {
        f"{web.url}/none": "404",
        f"{web.url}/huge": "more than 268,435,456 bytes",
        f"{web.url}/plain": "away from https",
        web.url.replace("//", "//me:secret@"): "no login",
        web.url.replace("https", "ftp"): "of these kinds: https",
    }
    for address, cause in causes.items():
        with pytest.raises(inward.InwardError) as refusal:
            ask(kernel, GATE, source=address, profile="quotes")
        assert cause in refusal.value.message + refusal.value.recovery
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(inward.InwardError, match="certificate"):
        ask(kernel, GATE, source=f"{web.url}/gate.txt", profile="quotes")


def test_a_server_fetches_what_its_operator_names_and_nothing_that_a_client_does(web, kernel):
    with serving(kernel, address := f"{web.url}/gate.txt", profile="quotes") as server:
        assert "nine" in chat(server, GATE, model="gate.txt").choices[0].message.content
        with pytest.raises(openai.NotFoundError):
            chat(server, GATE, model=address)
        with pytest.raises(inward.InwardError):
            server.search(address, GATE)
    assert web.statuses == [200]
