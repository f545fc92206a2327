"""`troupe php`, from an installation that has been moved."""

import json
import os
import signal
import subprocess

import pytest

from harness.debian_php import libraries
from harness.installation import MovedPhp, run_troupe
from harness.program import PATIENCE, TROUPE, environment, php_prefix, write_settings

FACTS = "echo json_encode([PHP_BINARY, extension_loaded('gmp'), get_include_path()]);"
SITE = {"php.ini": {"extension": ["gmp"], "include_path": '/usr/share/php:/a "b";${c}'}}


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    return MovedPhp(tmp_path_factory.mktemp("php"), ["gmp", "bz2", "soap"])


@pytest.fixture
def php(moved, tmp_path):
    return lambda *words, env=None, **options: run_troupe(tmp_path, "php", *words, env=moved.env | (env or {}), **options)


@pytest.fixture
def site_facts(moved, tmp_path):
    """Writes troupe.yaml, and gives what FACTS should then print."""
    write_settings(tmp_path / "troupe.yaml", SITE)
    return [str(moved.php), True, SITE["php.ini"]["include_path"]]


def output(ran):
    assert (ran.returncode, ran.stderr) == (0, ""), ran.stdout
    return ran.stdout


def test_arguments_input_and_status_are_untouched(php, tmp_path):
    (tmp_path / "a.php").write_text("<?php echo json_encode([$argv, fgets(STDIN)]); exit(7);")
    words = ["a.php", "--help", "", "a b", "--config", "x", "--", "-c", "$HOME"]
    ran = php(*words, input="typed")
    assert (ran.returncode, json.loads(ran.stdout)) == (7, [words, "typed"])


def test_options_are_those_of_php(php, tmp_path):
    (tmp_path / "own.ini").write_text("precision=5")
    assert output(php("-c", "own.ini", "-d", "extension=bz2", "-r", "echo M_PI, bzdecompress(bzcompress('!'));")) == "3.1416!"
    assert output(php("--version")).startswith("PHP 8.")
    assert output(php(input="<?php echo PHP_SAPI;")) == "cli"


def test_signals_and_limits_are_untouched(php, tmp_path):
    code = "echo json_encode([getmypid() == $argv[1], posix_getrlimit()['soft openfiles']]);"
    assert output(php("-r", code, wrapper=["sh", "-c", 'ulimit -Sn 99; exec "$@" $$', "sh"])) == "[true,99]"
    command = [TROUPE, "php", "-r", "echo 'ready\n'; fgets(STDIN);"]
    with subprocess.Popen(command, env=environment({"TMPDIR": tmp_path}), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(PATIENCE) == -signal.SIGTERM


def test_defaults_are_the_servers(php, moved):
    code = "echo json_encode([...array_map('ini_get', ['extension_dir', 'short_open_tag', 'memory_limit']), extension_loaded('Zend OPcache')]);"
    assert json.loads(output(php("-r", code))) == [str(moved.extensions), "0", "-1", True]
    assert output(php("-r", "trigger_error('shown', E_USER_NOTICE); strlen(null);")).count(" in ") == 1
    assert json.loads(output(php("-r", FACTS))) == [str(moved.php), False, ".:/usr/share/php"]


@pytest.mark.parametrize("child", ["PHP_BINARY, 'child'", "'./child'", f"'{TROUPE}', 'php', '--config=../troupe.yaml', 'child'"], ids=["binary", "env", "troupe"])
def test_children_get_the_same_php(php, tmp_path, site_facts, child):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/child").write_text(f"#!/usr/bin/env php\n<?php {FACTS}")
    (tmp_path / "sub/child").chmod(0o755)
    assert json.loads(output(php("-r", f"exit(proc_close(proc_open([{child}], [], $pipes, 'sub')));"))) == site_facts


def test_the_systems_php_is_left_alone(php, site_facts):
    code = "echo json_encode([get_loaded_extensions(), ini_get('extension_dir'), get_include_path()]);"
    alone = subprocess.run(["/usr/bin/php", "-r", code], capture_output=True, text=True)
    start = "proc_close(proc_open(['/usr/bin/php', '-r', $argv[1]], [], $pipes));"
    assert php("-r", start, code).stdout == alone.stdout
    assert output(php("-r", start, code, env={"LD_LIBRARY_PATH": ""})) == alone.stdout


def test_a_troupe_that_it_starts_keeps_to_its_own_settings(php, tmp_path, site_facts):
    (tmp_path / "a.php").write_text("<?php var_export(extension_loaded('gmp'));")
    write_settings(tmp_path / "other.yaml", {"php.workers": 1})
    assert output(php("-r", f"passthru('{TROUPE} run --config other.yaml a.php');")) == "false"


def test_php_ini_and_conf_d_count_below_the_settings(php, tmp_path):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "php.ini").write_text("include_path=/from/ini\nmemory_limit=77M")
    (tmp_path / "conf.d/z.ini").write_text("extension=bz2")
    places = {"PHPRC": tmp_path, "PHP_INI_SCAN_DIR": tmp_path / "conf.d"}
    code = "echo get_include_path(), ' ', ini_get('memory_limit'), ' ', extension_loaded('bz2');"
    assert output(php("-r", code, env=places)) == "/from/ini 77M 1"
    write_settings(tmp_path / "troupe.yaml", {"php.ini": {"include_path": "/from/yaml"}})
    assert output(php("-r", code, env=places)) == "/from/yaml 77M 1"


def test_an_extension_brings_its_directives_but_limits_stay_behind(php, tmp_path):
    ini = {"extension": ["soap"], "soap.wsdl_cache_ttl": 5, "disable_functions": "proc_open", "memory_limit": "8M"}
    write_settings(tmp_path / "troupe.yaml", {"php.ini": ini, "async.bootstrap": "vendor/not-yet.php"})
    code = "echo ini_get('soap.wsdl_cache_ttl'), ' ', ini_get('memory_limit'), ' ', function_exists('proc_open');"
    assert output(php("-r", code, env={"PHP_WORKERS": "meant for the script"})) == "5 -1 1"


def test_it_has_the_time_zone_and_the_database_of_the_server(php, tmp_path):
    ini = {"date.timezone": "Asia/Tokyo", "pdo_mysql.default_socket": "/a.sock", "mysqli.default_socket": "/b.sock", "curl.cainfo": "/ca.pem"}
    write_settings(tmp_path / "troupe.yaml", {"php.ini": ini})
    assert output(php("-r", "echo implode(' ', array_map(ini_get(...), array_slice($argv, 1)));", *ini)).split() == list(ini.values())


def test_a_directory_with_no_settings_may_be_named(php, tmp_path):
    assert output(php("--config", str(tmp_path), "-r", "echo 'ran';")) == "ran"


def test_another_file_and_one_of_its_sites(php, moved, tmp_path):
    sites = [{"hosts": [name], "php": {"ini": {"include_path": f"/{name}"}}} for name in ("a.test", "b.test")]
    write_settings(tmp_path / "sites.yaml", {**SITE, "sites": sites})
    assert json.loads(output(php("--config", "sites.yaml", "--site", "B.test", "-r", FACTS))) == [str(moved.php), True, "/b.test"]


@pytest.mark.parametrize(
    "words, cause",
    [(["--config"], "--config needs a value"), (["--config", "none.yaml"], "none.yaml"), (["--site=x"], 'no site called "x"')],
)
def test_bad_options_name_their_cause(php, words, cause):
    ran = php(*words)
    assert ran.returncode == 1 and cause in ran.stderr


def test_a_directory_that_others_can_write_in_is_not_used(php, tmp_path):
    planted = tmp_path / f"troupe-php-{os.geteuid()}"
    planted.mkdir()
    planted.chmod(0o777)
    ran = php("-r", "echo 'ran';")
    assert (ran.returncode, ran.stdout) == (1, "") and f"{planted}: it is not this user's alone" in ran.stderr


ARTISAN = """#!/usr/bin/env php
<?php
require 'Illuminate/autoload.php';
$app = new Illuminate\\Foundation\\Application(__DIR__);
$app->singleton(Illuminate\\Contracts\\Debug\\ExceptionHandler::class, Illuminate\\Foundation\\Exceptions\\Handler::class);
$kernel = $app->make(Illuminate\\Foundation\\Console\\Kernel::class);
$kernel->command('power {n}', fn ($n) => $this->line(PHP_BINARY . ' ' . gmp_pow(2, $n)));
exit($kernel->handle(new Symfony\\Component\\Console\\Input\\ArgvInput(), new Symfony\\Component\\Console\\Output\\ConsoleOutput()));
"""


def test_composer_agrees_with_the_server_and_runs_artisan(php, moved, tmp_path):
    for folder in ("bootstrap/cache", "config", "app"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "config/app.php").write_text("<?php return ['env' => 'production', 'providers' => []];")
    (tmp_path / "artisan").write_text(ARTISAN)
    project = {"require": {"ext-gmp": "*"}, "repositories": [{"packagist.org": False}], "scripts": {"post-autoload-dump": "@php artisan power 70"}}
    (tmp_path / "composer.json").write_text(json.dumps(project))
    env = {"COMPOSER_HOME": tmp_path / "composer", "COMPOSER_ALLOW_SUPERUSER": 1, "COMPOSER_DISABLE_NETWORK": 1}

    # Debian 12's own is too old for this PHP.
    composer = libraries("trixie", "composer", "jsonlint").parents[1] / "bin/composer"
    refused = php(composer, "install", env=env)
    assert refused.returncode == 2 and "requires PHP extension ext-gmp" in refused.stderr
    write_settings(tmp_path / "troupe.yaml", SITE)
    installed = php(composer, "install", env=env)
    assert installed.returncode == 0 and f"{moved.php} {2**70}\n" in installed.stdout, installed.stdout + installed.stderr


def test_php_binary_in_a_request_is_that_php(app, mode):
    daemon = app("echo PHP_BINARY, ' ', shell_exec(escapeshellarg(PHP_BINARY) . ' -r \"echo PHP_SAPI, PHP_ZTS;\"');")
    assert daemon.get().text == f"{php_prefix().resolve()}/bin/php cli1"
