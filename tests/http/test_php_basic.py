"""Replays over HTTP those of PHP's own tests/basic that describe a request."""

import re

import pytest

from harness.client import encode_request
from harness.phpt import assignments, matches_format
from harness.program import php_prefix

# What PHP's test runner sets, as far as these tests depend on it.
RUNNER_INI = {
    "display_errors": "1",
    "display_startup_errors": "1",
    "error_reporting": "E_ALL",
    "html_errors": "0",
    "log_errors": "0",
}


def sections_of(path):
    parts = re.split(r"(?m)^--([A-Z_]+)--\r?\n", path.read_bytes().decode("latin-1"))
    return dict(zip(parts[1::2], parts[2::2]))


EVERY = {path.stem: sections_of(path) for path in (php_prefix() / "share/basic-tests").glob("*.phpt")}
CASES = sorted(name for name in EVERY if {"GET", "POST", "POST_RAW", "COOKIE"} & set(EVERY[name]))


def request_of(case, path):
    headers, body = {}, None
    if "COOKIE" in case:
        headers["Cookie"] = case["COOKIE"].strip()
    if "GET" in case:
        path += "?" + case["GET"].strip()
    if "POST_RAW" in case:
        body = case["POST_RAW"].strip()
        if line := re.search(r"(?im)^Content-Type:(.*)\n?", body):
            headers["Content-Type"] = line[1].strip()
            body = body[: line.start()] + body[line.end() :]
    elif case.get("POST", "").strip():
        headers["Content-Type"] = "application/x-www-form-urlencoded"
        body = case["POST"].strip()
    if body is None:
        request = encode_request("GET", path, headers)
    else:
        request = encode_request("POST", path, headers | {"Content-Length": len(body)}) + body.encode()
    return request.decode().encode("latin-1")


def test_none_is_missing():
    assert len(CASES) >= 61


@pytest.mark.parametrize("name", CASES)
def test_php_basic(serve, mode, name):
    case = EVERY[name]
    files = {
        f"{name}.php": case["FILE"].encode("latin-1"),
        "worker.php": f"<?php oxphp_worker(function () {{ require __DIR__ . '/{name}.php'; }});",
    }
    settings = {"php.entry": "worker.php", "php.worker_mode": True} if mode == "worker" else {}
    ini = RUNNER_INI | assignments(case.get("INI", ""))
    # PHP 7 removed this one, and Troupe refuses a directive that PHP does not have.
    ini.pop("always_populate_raw_post_data", None)
    daemon = serve(files, settings=settings, ini=ini)
    answer = daemon.connect().send(request_of(case, f"/{name}.php")).response()

    output, expected = (
        text.replace("\r\n", "\n").strip()
        for text in (answer.body.decode("latin-1"), case.get("EXPECT", case.get("EXPECTF")))
    )
    if "EXPECTF" in case:
        assert matches_format(expected, output), f"{output}\n--- expected\n{expected}"
    else:
        assert output == expected
