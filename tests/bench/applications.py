"""Real applications as workloads. Each run sets up a fresh copy, whose root is `public`."""

from dataclasses import dataclass
from typing import Callable

from contenders import installed
from harness import apps
from harness.mariadb import running_mariadb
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


def renew_wordpress(contender, home, quick):
    return measure_wordpress(contender, home, quick, renewal("/", rb"Hello world!", install_wordpress))


SYMFONY = Application(measure_symfony, ["ctype", "tokenizer", "xml", "dom", "mbstring"])
WORDPRESS = Application(measure_wordpress, ["ctype", "mysqlnd", "mysqli", "xml", "dom", "mbstring"])
