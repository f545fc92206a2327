"""A real Prometheus on loopback, which scrapes one daemon with the shipped settings and alerts."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlencode

from harness.client import Connection
from harness.program import PROJECT, wait_until

SHIPPED = PROJECT / "config" / "prometheus"


@dataclass
class Prometheus:
    address: tuple

    def api(self, path, **parameters):
        with Connection(self.address) as connection:
            response = connection.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
        assert response.status == 200, f"{parameters}: {response.text}"
        return json.loads(response.text)["data"]

    def values(self, query):
        """One for each series that has a number now."""
        found = (each["value"][1] for each in self.api("query", query=query)["result"])
        return [float(value) for value in found if value != "NaN"]


@contextmanager
def running_prometheus(home, target):
    shutil.copytree(SHIPPED, home)
    settings = home / "prometheus.yml"
    text = settings.read_text().replace("127.0.0.1:9090", "%s:%d" % target)
    settings.write_text(text.replace("15s", "500ms"))

    log = home / "log"
    options = [f"--config.file={settings}", "--web.listen-address=127.0.0.1:0"]
    with log.open("wb") as output:
        process = subprocess.Popen(
            ["prometheus", *options, f"--storage.tsdb.path={home / 'data'}"], stderr=output
        )
    try:
        wait_until(lambda: "Server is ready" in log.read_text(), "Prometheus to start")
        port = re.search(r'"Listening on" address=127\.0\.0\.1:(\d+)', log.read_text())[1]
        yield Prometheus(("127.0.0.1", int(port)))
    finally:
        process.kill()
        process.wait()
