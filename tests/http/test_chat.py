"""examples/chat works in Chromium, with its own settings file."""

import json
import os
import subprocess

import pytest

from harness.program import PATIENCE, PROJECT, wait_until
from harness.websocket import WebSocket


class Page:
    """One page of a Chromium, through the DevTools protocol, which takes a WebSocket."""

    def __init__(self, daemon, profile):
        written = profile / "DevToolsActivePort"
        port, path = wait_until(lambda: written.exists() and len(words := written.read_text().split()) == 2 and words, "Chromium to start")
        self._socket = WebSocket(daemon, path, address=("127.0.0.1", int(port)))
        self._session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params, **self._session}))
        while "id" not in (answer := json.loads(self._socket.receive())):
            pass
        return answer["result"]

    def wait_for(self, text):
        wait_until(lambda: text in self.call("Runtime.evaluate", expression="document.body?.innerText")["result"].get("value", ""), text)

    def enter(self, text):
        self.call("Input.insertText", text=text)
        self.call("Input.dispatchKeyEvent", type="keyDown", key="Enter", text="\r")


@pytest.fixture
def chat(serve):
    return serve(config=PROJECT / "examples/chat/troupe.yaml", env={"DRAIN_TIMEOUT_SECONDS": 1})


@pytest.fixture
def page(chat, tmp_path):
    command = [
        *"chromium --headless --disable-gpu --disable-quic --no-first-run --no-proxy-server --remote-debugging-port=0".split(),
        *"--disable-background-networking --disable-component-update --disable-sync".split(),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={tmp_path}",
    ]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as browser:
        try:
            yield Page(chat, tmp_path)
        finally:
            browser.terminate()
            browser.wait(PATIENCE)


def test_a_browser_chats_and_comes_back_after_a_reload(chat, page):
    page.call("Page.navigate", url="http://%s:%d/?name=Ann" % chat.address)
    page.wait_for("Ann has joined")
    other = WebSocket(chat, "/socket?name=Bo")
    other.send(b"\xff").send("<i>привіт</i>")
    page.wait_for("Bo has joined\nBo <i>привіт</i>")
    page.enter("hello")
    assert [json.loads(other.receive()) for _ in range(3)][-1] == {"name": "Ann", "text": "hello"}
    other.connection.close()
    page.wait_for("Ann hello\nBo has left")

    assert "reloaded" in chat.reload()
    chat.server()
    page.wait_for("Connected")
    page.enter("still here")
    page.wait_for("Ann still here")
