"""Runs a .phpt file through `troupe run`, once for each of `ENGINES`.

--TEST--     what the test shows
--FILE--     the script; it may include its folder's *.inc files through __DIR__
--EXPECT--   its standard output, less white space at either end; or
--EXPECTF--  the same, with PHP's placeholders (%s, %d, ...)
--EXIT--     its exit status, if not 0
--ARGS--     its arguments, quoted as for a shell
--ENV--      NAME=value lines; ASYNC_WORKERS is 2 unless set here
--INI--      name=value lines
--STORES--   empty; the test runs once more, with what it gives to stored() kept in Redis
"""

import difflib
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.program import ENGINES, PATIENCE, TROUPE, environment, write_settings
from harness.redis import running_redis

SECTIONS = {"TEST", "FILE", "EXPECT", "EXPECTF", "EXIT", "ARGS", "ENV", "INI", "STORES"}

PLACEHOLDERS = {
    "%%": "%",
    "%e": "/",
    "%s": r"[^\r\n]+",
    "%S": r"[^\r\n]*",
    "%a": r".+",
    "%A": r".*",
    "%w": r"\s*",
    "%i": r"[+-]?\d+",
    "%d": r"\d+",
    "%x": r"[0-9a-fA-F]+",
    "%f": r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d+)?",
    "%c": r".",
    "%0": r"\x00",
}


def parse(text):
    before, *rest = re.split(r"^--([A-Z_]+)--\n", text.rstrip("\n") + "\n", flags=re.MULTILINE)
    names = rest[::2]
    if before.strip():
        raise ValueError("there is text before the first section")
    if odd := [name for name in names if name not in SECTIONS or names.count(name) > 1]:
        raise ValueError(f"the section {odd[0]} is unknown or repeated")
    if not {"TEST", "FILE"} <= set(names) or ("EXPECT" in names) == ("EXPECTF" in names):
        raise ValueError("a test needs TEST, FILE, and either EXPECT or EXPECTF")
    return dict(zip(names, rest[1::2]))


def assignments(section):
    pairs = (line.split("=", 1) for line in section.splitlines() if line.strip())
    return {name.strip(): value.strip() for name, value in pairs}


def matches_format(expected, actual):
    pattern = ""
    for part in re.split(r"(%r.*?%r|%.)", expected):
        is_regex = len(part) >= 4 and part.startswith("%r") and part.endswith("%r")
        pattern += f"(?:{part[2:-2]})" if is_regex else PLACEHOLDERS.get(part, re.escape(part))
    return re.fullmatch(pattern, actual, re.DOTALL) is not None


class PhptFile(pytest.File):
    def collect(self):
        try:
            sections = parse(self.path.read_text(encoding="utf-8-sig", errors="surrogateescape"))
        except ValueError as error:
            raise self.CollectError(f"{self.path}: {error}") from None
        for engine in ENGINES:
            yield PhptItem.from_parent(self, name=engine, sections=sections)
        if "STORES" in sections:
            yield PhptItem.from_parent(self, name="redis", sections=sections)


class PhptItem(pytest.Item):
    def __init__(self, *, sections, **arguments):
        super().__init__(**arguments)
        self.sections = sections

    def reportinfo(self):
        return self.path, 0, f"{self.path.name} [{self.name}]: {self.sections['TEST'].strip()}"

    def runtest(self):
        with tempfile.TemporaryDirectory(prefix="troupe-phpt-") as directory:
            if self.name == "redis":
                with running_redis(directory) as redis:
                    status, output, errors = self._run(Path(directory), "opcache", redis.store(), {"STORED": 1})
                    assert int(redis.command("DBSIZE")) > 0, "nothing was kept in Redis"
            else:
                status, output, errors = self._run(Path(directory), self.name, {}, {})

        faults = []
        expected = self.sections.get("EXPECT", self.sections.get("EXPECTF")).strip()
        is_format = "EXPECTF" in self.sections
        if not (matches_format(expected, output) if is_format else expected == output):
            faults += difflib.unified_diff(
                expected.split("\n"), output.split("\n"), "expected", "actual", lineterm=""
            )
        if status != (wanted := int(self.sections.get("EXIT", 0))):
            faults.append(f"exit status: expected {wanted}, got {status}")
        if faults:
            report = "\n".join([*faults, "--- standard error", errors])
            pytest.fail(report.encode(errors="backslashreplace").decode(), pytrace=False)

    def repr_failure(self, excinfo, style=None):
        if excinfo.errisinstance(pytest.fail.Exception):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def _run(self, directory, engine, settings, env):
        for include in self.path.parent.glob("*.inc"):
            shutil.copy(include, directory)
        script = directory / f"{self.path.stem}.php"
        script.write_text(self.sections["FILE"], encoding="utf-8", errors="surrogateescape")
        ini = ENGINES[engine] | assignments(self.sections.get("INI", ""))
        config = write_settings(directory / "troupe.yaml", {"php.ini": ini, **settings})
        arguments = shlex.split(self.sections.get("ARGS", ""))

        try:
            ran = subprocess.run(
                [TROUPE, "run", "--config", config, script, *arguments],
                cwd=directory,
                env=environment({"ASYNC_WORKERS": 2} | env | assignments(self.sections.get("ENV", ""))),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=PATIENCE,
                check=False,
            )
            status = ran.returncode
        except subprocess.TimeoutExpired as hung:
            ran, status = hung, f"none within {PATIENCE:g} s"
        output, errors = (
            (stream or b"").decode(errors="surrogateescape").replace("\r\n", "\n").strip()
            for stream in (ran.stdout, ran.stderr)
        )
        return status, output, errors
