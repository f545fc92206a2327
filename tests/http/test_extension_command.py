"""`troupe extension`, and the extensions that are refused."""

import os
import subprocess
import tarfile

import pytest

from harness.installation import MovedPhp, run_troupe
from harness.program import php_prefix, write_settings

CONFIG = """PHP_ARG_WITH([greeting], [the greeting], [--with-greeting], [hello], [no])
AC_DEFINE_UNQUOTED([GREETING], ["$PHP_GREETING"], [The greeting])
PHP_NEW_EXTENSION([%s], [module.c], [yes])
PHP_INSTALL_HEADERS([ext/greeter], [greeter.h])
"""
MODULE = """#ifdef HAVE_CONFIG_H
#include "config.h"
#endif
#include <php.h>
static const zend_module_dep needs[] = {%s ZEND_MOD_END};
zend_module_entry own_module_entry = {STANDARD_MODULE_HEADER_EX, NULL, needs, "%s", NULL, NULL, NULL, NULL, NULL, NULL,
    GREETING, STANDARD_MODULE_PROPERTIES};
ZEND_GET_MODULE(own)
"""


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    return MovedPhp(tmp_path_factory.mktemp("php"), ["gmp"])


@pytest.fixture
def troupe(moved, tmp_path):
    return lambda *words, env=None, **options: run_troupe(tmp_path, *words, env=moved.env | (env or {}), **options)


def write_source(directory, name="greeter", needs=None):
    directory.mkdir()
    (directory / "config.m4").write_text(CONFIG % name)
    (directory / "module.c").write_text(MODULE % (f'ZEND_MOD_REQUIRED("{needs}")' if needs else "", name))
    (directory / "greeter.h").touch()
    return directory


def last_error(ran):
    assert (ran.returncode, ran.stdout) == (1, ""), ran.stderr
    return ran.stderr.splitlines()[-1]


def test_a_directory_is_built_and_the_advice_loads_it(troupe, moved, tmp_path):
    source = write_source(tmp_path / "my source", needs="gmp")
    before = sorted(tmp_path.rglob("*"))
    ran = troupe("extension", source.name, "--with-greeting=good day")
    assert ran.returncode == 0, ran.stderr
    assert sorted(tmp_path.rglob("*")) == before
    assert (moved.prefix / "include/php/ext/greeter/greeter.h").exists()

    (tmp_path / "a.yaml").write_text(ran.stdout.partition("\n\n")[2])
    (tmp_path / "a.php").write_text("<?php echo phpversion('greeter');")
    assert troupe("run", "--config", "a.yaml", "a.php").stdout == "good day"


def test_a_tarball_that_does_not_load_replaces_nothing(troupe, moved, tmp_path):
    before = (moved.extensions / "gmp.so").read_bytes()
    with tarfile.open(tmp_path / "a:1.tgz", "w:gz") as packed:
        packed.add(write_source(tmp_path / "source", "gmp", needs="absent"), "gmp-1.0")
    ran = troupe("extension", "a:1.tgz")
    assert "gmp.so was built but does not load" in last_error(ran) and '"absent"' in ran.stderr
    assert (moved.extensions / "gmp.so").read_bytes() == before


def test_a_step_that_fails_shows_why(troupe, tmp_path):
    (write_source(tmp_path / "source") / "config.m4").write_text("AC_DEFUN([unclosed")
    ran = troupe("extension", "source")
    assert "phpize failed" in last_error(ran) and "config.m4" in ran.stderr


@pytest.mark.parametrize(
    "source, cause",
    [("absent", "cannot read absent"), ("empty", "empty is not a PHP extension's source"), ("text", "cannot unpack text"), ("two", "several")],
)
def test_what_is_not_an_extension(troupe, tmp_path, source, cause):
    for folder in ("empty", "two"):
        (tmp_path / folder).mkdir()
    for name in "ab":
        write_source(tmp_path / "two" / name)
    (tmp_path / "text").write_text("some words")
    assert cause in last_error(troupe("extension", source))


def test_no_compiler(troupe, tmp_path):
    write_source(tmp_path / "source")
    assert "no-cc is not installed. Building needs a C compiler" in last_error(troupe("extension", "source", env={"CC": "no-cc"}))


def test_no_permission(troupe, moved, tmp_path):
    write_source(tmp_path / "source")
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    moved.extensions.chmod(0o555)
    try:
        assert f"no permission to write in {moved.extensions}" in last_error(troupe("extension", "source", wrapper=as_a_user))
    finally:
        moved.extensions.chmod(0o755)


@pytest.mark.parametrize("name, reason", [("IMAP", "c-client"), ("pcov", "compiler"), ("newrelic", "not thread-safe")])
def test_an_unsafe_one_is_not_built(troupe, tmp_path, name, reason):
    write_source(tmp_path / "source", name)
    error = last_error(troupe("extension", "source"))
    assert f"the extension {name.lower()} is refused: " in error and reason in error


@pytest.mark.parametrize("command", ["serve", "check"])
@pytest.mark.parametrize("source", ["a.yaml", "php.ini", "conf.d/b.ini"])
@pytest.mark.parametrize("key, written", [("extension", "imap"), ("extension", "/opt/a.b/IMAP.so"), ("Zend_Extension", "Imap.so")])
def test_an_unsafe_one_stops_the_start(troupe, tmp_path, command, source, key, written):
    (tmp_path / "conf.d").mkdir()
    write_settings(tmp_path / "a.yaml", {"php.ini": {key: written} if source == "a.yaml" else {}})
    if source != "a.yaml":
        (tmp_path / source).write_bytes(f'[PHP]\r\n{key} = "{written}"\r\n'.encode())
    env = {"DOCUMENT_ROOT": ".", "PHPRC": tmp_path, "PHP_INI_SCAN_DIR": tmp_path / "conf.d"}
    ran = troupe(command, "-c", "a.yaml", env=env | {"LISTEN_ADDR": "127.0.0.1:0", "INTERNAL_ADDR": "127.0.0.1:0"})
    origin = "php.ini" if source == "a.yaml" else tmp_path / source
    assert f"{origin}: the extension imap is refused: it is not thread-safe" in last_error(ran)


def test_renaming_its_file_does_not_help(troupe, tmp_path):
    includes = subprocess.check_output([php_prefix() / "bin/php-config", "--includes"], text=True).split()
    source = write_source(tmp_path / "source", "imap") / "module.c"
    subprocess.run(["cc", "-D_GNU_SOURCE", '-DGREETING=""', "-shared", "-fPIC", *includes, source, "-o", tmp_path / "mail.so"], check=True)
    write_settings(tmp_path / "a.yaml", {"php.ini": {"extension": str(tmp_path / "mail.so")}})
    assert "the extension imap is refused" in last_error(troupe("check", "-c", "a.yaml", env={"DOCUMENT_ROOT": "."}))
