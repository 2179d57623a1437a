"""Proxies and certificate authorities."""

import base64
import select
import socket

from driftd.answers import FaultKind
from tests.providers.loopback import Server, chat, reply


def tunnel_to(target):
    def tunnel(handler):
        handler.close_connection = True
        with socket.create_connection(target.server_address) as upstream:
            handler.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            peers = {upstream: handler.connection, handler.connection: upstream}
            while (ready := select.select(list(peers), [], [], 10)[0]) and (data := ready[0].recv(65536)):
                peers[ready[0]].sendall(data)

    return tunnel


def test_a_private_authority(secure, certificate, monkeypatch):
    untrusted = secure.fault()
    assert (untrusted.kind, secure.seen) == (FaultKind.CONNECTION, [])
    assert "SSL_CERT_FILE" in untrusted.message
    monkeypatch.setenv("SSL_CERT_FILE", certificate + ".missing")
    assert "tls.pem.missing" in secure.fault().message
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    assert secure.ask().text == "Hi"


def test_http_through_a_proxy_unless_exempt(server, monkeypatch):
    with Server().play(chat("by proxy")) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert server.ask().text == "by proxy"
        assert proxy.seen[0].path == f"{server.url}/chat/completions"
        for exempt in ("example.com, 127.0.0.1", "127.0.0.0/8", f"127.0.0.1:{server.server_port}", "*"):
            monkeypatch.setenv("NO_PROXY", exempt)
            assert server.ask().text == "Hi"


def test_https_through_a_proxy_with_a_password(server, secure, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", certificate)
    monkeypatch.setenv("https_proxy", server.url.replace("//", "//user:proxy-pass@"))
    server.play(tunnel_to(secure), reply(b"", 407))
    assert secure.ask().text == "Hi"
    [connect] = server.seen
    assert (connect.method, connect.headers.get("authorization")) == ("CONNECT", None)
    assert connect.headers["proxy-authorization"] == "Basic " + base64.b64encode(b"user:proxy-pass").decode()
    assert "proxy-authorization" not in secure.seen[0].headers
    assert secure.fault().message == "main: the proxy answered HTTP 407"


def test_an_unsupported_proxy_is_not_silently_skipped(server, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", server.url.replace("http://", "socks5://user:proxy-pass@"))
    fault = server.fault()
    assert (fault.kind, server.seen) == (FaultKind.LOCAL, [])
    assert "proxy-pass" not in fault.message
