"""WordPress, MediaWiki and Laravel in one daemon, from examples/sites, with certificates from Pebble."""

import json
import re

import pytest

from harness import apps
from harness.daemon import Daemon
from harness.pebble import running_pebble
from harness.program import PROJECT
from harness.tls import https_address

POSTER = b"%PDF-1.4\n%%EOF\n"
SCRIPT = "<?php echo 'it', ' ran';"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("side-by-side")


@pytest.fixture(scope="module")
def pebble(home):
    with running_pebble(home / "pebble") as authority:
        yield authority


@pytest.fixture(scope="module")
def daemon(home, pebble, mariadb):
    (home / "blog").mkdir()
    text = (PROJECT / "examples" / "sites" / "troupe.yaml").read_text()
    for shipped, own in {
        "/var/lib/troupe": home / "state",
        "/var/www/wordpress": apps.copy_wordpress(home / "blog", mariadb),
        "/etc/mediawiki/LocalSettings.php": apps.install_mediawiki(home / "wiki", "https://wiki.example.com", "--dbtype=sqlite"),
        "/var/www/app/public": apps.copy_laravel(home / "app"),
    }.items():
        assert text.count(shipped) == 1
        text = text.replace(shipped, str(own))
    (home / "troupe.yaml").write_text(text)

    daemon = Daemon(home, config=home / "troupe.yaml", env=pebble.env | apps.ENV)
    try:
        daemon.start()
        for name in ("blog", "wiki", "app"):
            daemon.wait_for_log(f"site {name}: got a certificate")
        yield daemon
    finally:
        status = daemon.stop()
        print(daemon.log())
    assert status == 0


@pytest.fixture
def browser(daemon, pebble):
    return lambda host: apps.Browser(https_address(daemon), host, pebble.client())


def submit_form(browser, page, action, fields, nonce="_wpnonce"):
    value = re.search(f'name="{nonce}" value="(\\w+)"', browser.get(page).text)[1]
    return browser.submit(action, fields | {nonce: value})


def log_in(admin, folder=""):
    admin.get(f"{folder}/wp-login.php")
    assert admin.submit(f"{folder}/wp-login.php", apps.ADMIN).status == 302


def make_network(daemon, admin, config):
    def define(**constants):
        lines = "".join(f"define('{name}', {json.dumps(value)});\n" for name, value in constants.items())
        config.write_text(config.read_text().replace("<?php\n", "<?php\n" + lines))
        assert "reloaded" in daemon.reload()

    define(WP_ALLOW_MULTISITE=True)
    apps.install_wordpress(admin)
    log_in(admin)
    network = {"sitename": "Troupe", "email": "admin@example.com", "subdomain_install": "0"}
    assert "Enabling the Network" in submit_form(admin, "/wp-admin/network.php", "/wp-admin/network.php", network).text
    define(MULTISITE=True, SUBDOMAIN_INSTALL=False, DOMAIN_CURRENT_SITE="example.com", PATH_CURRENT_SITE="/")
    admin.cookies.clear()
    log_in(admin)


def test_a_wordpress_network_in_subfolders(daemon, browser, home):
    root = home / "blog" / "public"
    admin, visitor = browser("example.com"), browser("example.com")
    make_network(daemon, admin, root / "wp-config.php")
    page = "/wp-admin/network/site-new.php"
    news = {"blog[domain]": "news", "blog[title]": "Stage News", "blog[email]": "admin@example.com"}
    added = submit_form(admin, page, page + "?action=add-site", news, "_wpnonce_add-blog")
    assert "update=added" in added.headers["Location"]

    assert "<title>Stage News" in visitor.get("/news/").text and "<title>Troupe" in visitor.get("/").text
    assert visitor.get("/news/wp-admin").headers["Location"] == "/news/wp-admin/"
    assert visitor.get("/news/wp-admin/").headers["Location"].startswith("https://example.com/news/wp-login.php")
    admin.cookies.clear()
    log_in(admin, "/news")
    assert "Dashboard &lsaquo; Stage News" in admin.get("/news/wp-admin/").text
    for asset in ("wp-includes/css/dashicons.css", "wp-admin/images/wordpress-logo.svg"):
        assert visitor.get(f"/news/{asset}?ver=1").body == (root / asset).read_bytes()

    nonce = admin.get("/news/wp-admin/admin-ajax.php?action=rest-nonce").text
    post = {"title": "Opening night", "content": "The house was full.", "status": "publish"}
    link = json.loads(admin.submit(f"/news/wp-json/wp/v2/posts?_wpnonce={nonce}", post).body)["link"]
    assert link.startswith("https://example.com/news/")
    assert "The house was full." in visitor.get(link.removeprefix("https://example.com")).text

    uploaded = admin.upload(f"/news/wp-json/wp/v2/media?_wpnonce={nonce}", "poster.pdf", POSTER)
    assert uploaded.status == 201, uploaded.text
    path = json.loads(uploaded.body)["source_url"].removeprefix("https://example.com/news")
    assert visitor.get("/news" + path).body == POSTER
    # WordPress refuses a script, but a faulty plugin may not.
    folder = path.removesuffix("poster.pdf")
    for name in ("up.php", "index.php"):
        (root / folder[1:] / name).write_text(SCRIPT)
    for prefix in ("", "/news"):
        for tail in ("up.php", "up.php/a.jpg", "up%2Ephp", ""):
            assert visitor.get(prefix + folder + tail).status == 404, prefix + folder + tail
        assert visitor.get(prefix + "/wp-config.php").status == 404
    (root / "up.php").write_text(SCRIPT)
    assert visitor.get("/news/up.php").text == "it ran"

    assert browser("www.example.com").get("/news/?p=1").headers["Location"] == "https://example.com/news/?p=1"
    assert daemon.get("/news/", {"Host": "example.com"}).headers["Location"] == "https://example.com/news/"


def test_mediawiki_with_short_urls(browser):
    reader = browser("wiki.example.com")
    assert reader.get("/").headers["Location"] == "https://wiki.example.com/wiki/Main_Page"
    for title in ("Opening_night", "Plays/Act_1", "Index.php", ".htaccess", "Q%26A%3F"):
        edit = {"text": "The house was '''full'''.", "token": "+\\"}
        assert reader.get(f"/wiki/{title}").status == 404
        assert reader.submit(f"/api.php?action=edit&format=json&title={title}", edit).json()["edit"]["result"] == "Success"
        page = reader.get(f"/wiki/{title}")
        assert page.status == 200 and "The house was <b>full</b>." in page.text, title
    assert 'href="/wiki/Main_Page"' in page.text
    assert reader.get("/wiki/Opening_night?action=raw").text == edit["text"]
    assert reader.get("/rest.php/v1/page/Opening_night").json()["source"] == edit["text"]

    styles = re.search(r'rel="stylesheet" href="(/load\.php[^"]+)"', page.text)[1].replace("&amp;", "&")
    assert reader.get(styles).headers["Content-Type"].startswith("text/css")
    assert reader.get("/resources/assets/poweredby_mediawiki_88x31.png").body.startswith(b"\x89PNG")
    private = ["LocalSettings.php", "includes/Setup.php", "languages/i18n/en.json", "maintenance/tables.json"]
    private += ["vendor/autoload.php", "mw-config/", "images/deleted/a.png", "images/a.php", "composer.json"]
    assert {name: reader.get("/" + name).status for name in private} == dict.fromkeys(private, 404)


def test_laravel_in_worker_mode(daemon, browser):
    ann, stranger = browser("app.example.com"), browser("app.example.com")
    assert ann.get("/login?name=ann").status == 200
    assert ann.get("/me?q=a").json() == {"user": "ann", "note": "ann", "query": "a"}
    assert stranger.get("/me").json() == {"user": None, "note": None, "query": None}
    assert [name for name in daemon.metrics() if "worker_mode" in name] == ['oxphp_worker_mode_enabled{site="app"}']
