"""Where the program is, and how a test gives it settings and an environment."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
TROUPE = Path(os.environ.get("TROUPE", PROJECT / "build" / "troupe")).resolve()

# Only a failing test waits this long.
PATIENCE = float(os.environ.get("TROUPE_TEST_PATIENCE", 20))

_CACHED = {"opcache.enable": "1", "opcache.file_update_protection": "0"}
ENGINES = {
    "plain": {"opcache.enable": "0"},
    "opcache": _CACHED,
    "jit": {
        **_CACHED,
        "opcache.jit": "tracing",
        "opcache.jit_buffer_size": "32M",
        "opcache.jit_hot_func": "1",
        "opcache.jit_hot_loop": "1",
        "opcache.jit_hot_return": "1",
        "opcache.jit_hot_side_exit": "1",
    },
}


def environment(extra):
    """Variables are settings too, so the developer's own are kept out."""
    kept = ("PATH", "HOME", "LD_", "ASAN_", "UBSAN_", "TSAN_", "LSAN_", "USE_ZEND", "USE_TRACKED", "ZEND_DONT")
    inherited = {name: value for name, value in os.environ.items() if name.startswith(kept)}
    return {**inherited, **{name: str(value) for name, value in extra.items()}}


def write_settings(path, settings):
    """Writes {"php.workers": 1} as a settings file. JSON is YAML, so that needs no library."""
    tree = {}
    for key, value in settings.items():
        section, _, name = key.partition(".")
        if name:
            tree.setdefault(section, {})[name] = value
        else:
            tree[key] = value
    path.write_text(json.dumps(tree, indent=2))
    return path


def wait_until(condition, what):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


def php_prefix():
    """Where the PHP that the program embeds is installed."""
    cache = (TROUPE.parent / "CMakeCache.txt").read_text()
    php_config = re.search(r"^PHP_CONFIG:\w+=(.+)$", cache, re.MULTILINE)[1]
    return Path(subprocess.check_output([php_config, "--prefix"], text=True).strip())
