"""The units in systemd/ are valid and hardened, and allow what the daemon does.

`make test-install` runs them under a real systemd.
"""

import re
import subprocess

import pytest

from harness.program import PROJECT, TROUPE, wait_until

UNITS = sorted([*PROJECT.glob("systemd/*.service"), *PROJECT.glob("systemd/*.socket")])
SERVICE = PROJECT / "systemd/troupe.service"


def analyze(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def directive(name):
    [value] = re.findall(rf"^{name}=(.*)$", SERVICE.read_text(), re.MULTILINE)
    return value


def calls_in(name):
    if not name.startswith("@"):
        return {name}
    members = re.findall(r"^ +([@\w-]+)$", analyze("syscall-filter", name).stdout, re.MULTILINE)
    return set().union(*map(calls_in, members))


def test_the_units_verify_with_no_warning(tmp_path):
    for unit in UNITS:
        (tmp_path / unit.name).write_text(unit.read_text().replace("/usr/bin/troupe", str(TROUPE)))
    result = analyze("verify", *(tmp_path / unit.name for unit in UNITS))
    assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_the_exposure_is_3_or_lower():
    report = analyze("security", "--offline=true", SERVICE).stdout
    assert float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]) <= 3.0, report


def test_systemd_waits_for_the_drain():
    settings = (PROJECT / "config/troupe.yaml").read_text()
    drain = int(re.search(r"drain_timeout: (\d+)s", settings)[1])
    assert int(directive("TimeoutStopSec").removesuffix("s")) > drain + 3


@pytest.fixture
def trace(tmp_path, monkeypatch):
    """Daemons run under strace, which writes to this file. With -D they keep their process id."""
    program = tmp_path / "traced"
    program.write_text(f'#!/bin/sh\nexec strace -D -f -q -o "$0.log" "{TROUPE}" "$@"\n')
    program.chmod(0o755)
    monkeypatch.setattr("harness.daemon.TROUPE", program)
    return tmp_path / "traced.log"


@pytest.mark.parametrize("engine", ["jit"])
def test_the_filters_allow_every_call_of_a_busy_daemon(engine, serve, trace, certificate, tmp_path, no_leak_check):
    daemon = serve(
        PROJECT / "tests/install/site",
        settings={"php.entry": "index.php", "php.worker_mode": True, "async.workers": 1, "http.buffer_bytes": 1},
        env={**certificate.env, "STATE_DIRECTORY": tmp_path},
    )
    form = '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nsent\r\n--b--\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    report = daemon.connect(certificate.client()).request("POST", "/", headers, form).json()
    assert (report["jit"], report["upload"], report["task"], report["child"]) == (True, "sent", 5050, "ran")
    assert daemon.metrics()
    assert "reloaded" in daemon.reload()
    assert daemon.stop() == 0
    wait_until(lambda: re.search(rf"^{daemon.process.pid} +\+\+\+ exited", trace.read_text(), re.MULTILINE), "strace")

    calls = set(re.findall(r"^\d+ +(\w+)\(", trace.read_text(), re.MULTILINE))
    assert "mprotect" in calls
    assert calls - calls_in(directive("SystemCallFilter")) == set()
    families = set(re.findall(r" socket\((\w+)", trace.read_text()))
    assert "AF_INET" in families
    assert families <= set(directive("RestrictAddressFamilies").split())
