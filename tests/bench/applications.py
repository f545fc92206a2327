"""Real applications as workloads. Each run sets up a fresh copy, whose root is `public`."""

import shutil
from dataclasses import dataclass
from statistics import median
from typing import Callable

from contenders import SCRIPTS, installed, serving
from harness import apps
from harness.mariadb import running_mariadb
from instructions import counted
from measures import load, renewal, wait_for_hello


@dataclass
class Application:
    measure: Callable
    # Those that Troupe's PHP has built in.
    fpm_extensions: list


def measure_symfony(contender, home, quick):
    installed("/usr/share/php/Symfony/Bundle/SecurityBundle/autoload.php")
    apps.copy_symfony(home)
    return load("/json", 64, rb'\{"hello":"world"\}')(contender, home, quick)


def install_wordpress(server):
    wait_for_hello(server, "/wp-admin/install.php", rb"weblog_title")
    apps.install_wordpress(apps.Browser(("127.0.0.1", server.port)))


def measure_wordpress(contender, home, quick, how=load("/", 8, rb"Hello world!", install_wordpress)):
    installed("/usr/share/wordpress/index.php")
    installed("/usr/sbin/mariadbd")
    with running_mariadb() as mariadb:
        apps.copy_wordpress(home, mariadb)
        return how(contender, home, quick)


def measure_mediawiki(contender, home, quick):
    installed("/usr/share/mediawiki/index.php")
    installed("/usr/sbin/mariadbd")
    with running_mariadb() as mariadb:
        database = ["--dbtype=mysql", f"--dbserver=localhost:{mariadb.socket}", "--dbname=wiki", "--dbuser=root"]
        settings = apps.install_mediawiki(home / "wiki", "http://localhost", *database)
        with settings.open("a") as more:
            more.write("$wgMainCacheType = CACHE_ACCEL;\n$wgJobRunRate = 0;\n")
        (home / "public").mkdir()
        (home / "public" / "index.php").write_text(
            f"<?php define('MW_CONFIG_FILE', '{settings}'); require '/usr/share/mediawiki/index.php';"
        )
        return load("/index.php?title=Main_Page", 8, rb"MediaWiki has been installed")(contender, home, quick)


def measure_first_task(contender, home, quick):
    """A classic request that has loaded 2,000 functions and 2,000 classes, from 100 files."""
    (home / "public").mkdir()
    for file in range(100):
        numbers = range(20 * file, 20 * file + 20)
        symbols = (f"function function_{n}() {{ return {n}; }} class Class_{n} {{ function get() {{}} }}" for n in numbers)
        (home / "public" / f"symbols_{file}.php").write_text("<?php " + "\n".join(symbols))
    shutil.copy(SCRIPTS / "first_task.php", home / "public" / "index.php")
    with serving(contender, home) as server:
        wait_for_hello(server, "/", rb"microseconds")
        browser = apps.Browser(("127.0.0.1", server.port))
        return {"µs": median(browser.get("/").json()["microseconds"] for _ in range(50 if quick else 500))}


def renew_wordpress(contender, home, quick):
    return measure_wordpress(contender, home, quick, renewal("/", rb"Hello world!", install_wordpress))


def count_wordpress(contender, home, quick):
    return measure_wordpress(contender, home, quick, counted("/", rb"Hello world!", install_wordpress))


SYMFONY = Application(measure_symfony, ["ctype", "tokenizer", "xml", "dom", "mbstring"])
WORDPRESS = Application(measure_wordpress, ["ctype", "mysqlnd", "mysqli", "xml", "dom", "mbstring"])
MEDIAWIKI = Application(measure_mediawiki, [*WORDPRESS.fpm_extensions, "intl", "iconv", "fileinfo", "apcu"])
MANY_SYMBOLS = Application(measure_first_task, [])
