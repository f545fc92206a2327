"""Sets up the applications of tests/apps, on Debian's packages, and visits them."""

import shutil
import sqlite3
import subprocess
from contextlib import closing, suppress
from dataclasses import dataclass
from http.cookies import SimpleCookie
from urllib.parse import urlencode

from harness.client import Connection
from harness.debian_php import libraries
from harness.program import PROJECT, php_prefix
from harness.tls import Naming

APPS = PROJECT / "tests" / "apps"
INI = {"include_path": ".:/usr/share/php", "error_reporting": "E_ALL & ~E_DEPRECATED"}
ENV = {"ADAPTERS": PROJECT / "adapters", "LOCK_PHP": APPS / "lock.php"}
ADMIN = {"log": "admin", "pwd": "a test password"}


@dataclass(frozen=True)
class Generation:
    """The frameworks that one suite of Debian has. Those of a suite that is not yet released may move on."""

    suite: str
    symfony: int
    laravel: int

    def __str__(self):
        return self.suite

    @property
    def ini(self):
        if self == INSTALLED:
            return INI
        directory = libraries(self.suite, *FRAMEWORKS)
        # Debian moved Laravel's default settings, but not the code that reads them.
        with suppress(FileExistsError):
            (directory.parent / "config").symlink_to("php/Illuminate/config")
        return INI | {"include_path": f".:{directory}"}

    def assert_ran(self, framework, version, included_files):
        assert int(version.split(".")[0]) >= getattr(self, framework)
        directories = {each.partition("/usr/share/php/")[0] for each in included_files if "/usr/share/php/" in each}
        assert [f".:{each}/usr/share/php" for each in directories] == [self.ini["include_path"]]


INSTALLED, MIDDLE, NEWEST = GENERATIONS = [Generation("bookworm", 5, 8), Generation("trixie", 6, 10), Generation("forky", 7, 13)]
FRAMEWORKS = ["composer", "php-laravel-framework", "php-doctrine-dbal"]
FRAMEWORKS += [f"php-symfony-{name}" for name in ("console", "dotenv", "framework-bundle", "messenger", "security-bundle")]


def copy_symfony(home):
    """Each of these returns the document root."""
    shutil.copytree(APPS / "symfony", home, dirs_exist_ok=True)
    return home / "public"


def copy_laravel(home, generation=INSTALLED):
    shutil.copytree(APPS / "laravel", home, dirs_exist_ok=True)
    if generation.laravel >= 11:
        shutil.copytree(APPS / "laravel_newest", home, dirs_exist_ok=True)
    (home / "bootstrap" / "cache").mkdir()
    with closing(sqlite3.connect(home / "users.sqlite")) as database:
        database.executescript(
            "CREATE TABLE users (id INTEGER PRIMARY KEY, name, password, remember_token);"
            "INSERT INTO users (name) VALUES ('ann'), ('bob');"
        )
    return home / "public"


def copy_messenger(home):
    shutil.copytree(APPS / "messenger", home, dirs_exist_ok=True)
    return home / "public"


def copy_laravel_jobs(home):
    shutil.copytree(APPS / "laravel_jobs", home, dirs_exist_ok=True)
    for folder in ("bootstrap/cache", "storage/framework"):
        (home / folder).mkdir(parents=True)
    with closing(sqlite3.connect(home / "app.sqlite")) as database:
        database.executescript(
            "CREATE TABLE failed_jobs (id INTEGER PRIMARY KEY, uuid UNIQUE, connection, queue, payload, exception, failed_at);"
            "CREATE TABLE orders (name);"
        )
    return home / "public"


def copy_wordpress(home, mariadb):
    root = home / "public"
    subprocess.run(["cp", "-rL", "/usr/share/wordpress", root], check=True)
    shutil.copy(APPS / "wordpress" / "wp-config.php", root)
    (home / "database-socket").write_text(str(mariadb.socket))
    mariadb.query("DROP DATABASE IF EXISTS wordpress; CREATE DATABASE wordpress")
    return root


def install_wordpress(browser):
    form = {"weblog_title": "Troupe", "user_name": ADMIN["log"], "admin_email": "admin@example.com"}
    form |= {"admin_password": ADMIN["pwd"], "admin_password2": ADMIN["pwd"], "pw_weak": "on"}
    answer = browser.submit("/wp-admin/install.php?step=2", form)
    assert "Success!" in answer.text, answer.text


def install_mediawiki(home, url, *database):
    """Gives the path of its settings."""
    home.mkdir()
    options = [*database, f"--dbpath={home}", f"--confpath={home}", "--skins=Vector", "--scriptpath="]
    options += [f"--server={url}", f"--pass={ADMIN['pwd']}"]
    installer = "/usr/share/mediawiki/maintenance/install.php"
    php = [php_prefix() / "bin/php", "-n", "-ddisplay_errors=0"]
    subprocess.run([*php, installer, *options, "Playbill", "Admin"], check=True, stdout=subprocess.DEVNULL)
    with (home / "LocalSettings.php").open("a") as settings:
        settings.write("$wgArticlePath = '/wiki/$1';\n$wgPingback = $wgEnableEmail = $wgUseInstantCommons = false;\n")
        settings.write(f"$wgCacheDirectory = '{home}/cache';\n$wgUploadDirectory = '{home}/images';\n")
    return home / "LocalSettings.php"


class Browser:
    """One user, who keeps cookies."""

    def __init__(self, address, host="localhost", tls=None):
        self.address, self.host, self.cookies = address, host, {}
        self.tls = tls and Naming(tls, host)

    def headers(self):
        cookies = "; ".join(f"{name}={value}" for name, value in self.cookies.items())
        return {"Host": self.host} | ({"Cookie": cookies} if cookies else {})

    def request(self, method, path, headers=None, body=None):
        with Connection(self.address, self.tls) as connection:
            response = connection.request(method, path, self.headers() | (headers or {}), body)
        for line in response.headers.get_all("Set-Cookie", []):
            self.cookies |= {name: each.coded_value for name, each in SimpleCookie(line).items()}
        return response

    def get(self, path):
        return self.request("GET", path)

    def submit(self, path, form):
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request("POST", path, kind, urlencode(form))

    def upload(self, path, name, content, method="POST"):
        part = f'--cut\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'
        kind = {"Content-Type": "multipart/form-data; boundary=cut"}
        return self.request(method, path, kind, part.encode() + content + b"\r\n--cut--\r\n")
