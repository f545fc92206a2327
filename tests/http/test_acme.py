"""Certificates from Pebble, a real ACME authority."""

import json
import ssl
import subprocess
import time

import pytest

from harness.apps import Browser
from harness.pebble import running_pebble
from harness.tls import Certificate, https_address, presented

SHOP = {"name": "shop", "hosts": ["shop.test", "www.shop.test"]}
BLOG = {"name": "blog", "hosts": ["blog.test"]}
EXPIRY = 'oxphp_certificate_expiry_timestamp_seconds{site="%s"}'
FAILURES = 'oxphp_acme_failures_total{site="%s"}'


@pytest.fixture
def pebble(request, tmp_path):
    with running_pebble(tmp_path / "pebble", **getattr(request, "param", {})) as authority:
        yield authority


@pytest.fixture
def start(pebble, app, tmp_path):
    def start(*sites, settings=None, **options):
        own = {"http.acme": True, "acme.email": "admin@shop.test", "state_dir": str(tmp_path / "state")}
        own |= {"sites": sites} if sites else {}
        return app("echo $_SERVER['SERVER_NAME'];", settings=own | (settings or {}), env=pebble.env, **options)

    return start


@pytest.fixture
def stored(pebble, tmp_path):
    return tmp_path / "state" / pebble.folder


def wait_for_certificate(daemon, site):
    return daemon.wait_until(lambda: daemon.metrics()[EXPIRY % site], f"a certificate for {site}")


def add_site(daemon, site):
    settings = json.loads(daemon.config.read_text())
    settings["sites"].append(site)
    daemon.config.write_text(json.dumps(settings))


def names_in(certificate):
    return sorted(name for _, name in certificate["subjectAltName"])


def test_each_site_gets_one_certificate_for_all_its_hosts(start, pebble, stored, tmp_path):
    bought = Certificate(tmp_path / "bought", ["bought.test"])
    daemon = start(SHOP, BLOG, {"hosts": ["bought.test"], "http": bought.settings})
    for site in (SHOP, BLOG):
        expiry = wait_for_certificate(daemon, site["name"])
        for host in site["hosts"]:
            certificate = presented(daemon, pebble.client(), host)
            assert names_in(certificate) == site["hosts"]
            assert ssl.cert_time_to_seconds(certificate["notAfter"]) == expiry
            assert Browser(https_address(daemon), host, pebble.client()).get("/").text == host
        assert daemon.metrics()[FAILURES % site["name"]] == 0
    assert names_in(presented(daemon, bought.client(), "bought.test")) == ["bought.test"]
    assert pebble.orders() == 2
    assert daemon.get("/a", {"Host": "blog.test:80"}).headers["Location"] == "https://blog.test/a"
    assert [each.stat().st_mode & 0o777 for each in (stored, stored / "account.key", stored / "shop.pem")] == [0o700, 0o600, 0o600]


def test_a_daemon_without_sites_gets_one_too(start, pebble):
    daemon = start(settings={"hosts": ["only.test"]})
    daemon.wait_for_log("got a certificate for only.test")
    expiry = ssl.cert_time_to_seconds(presented(daemon, pebble.client(), "only.test")["notAfter"])
    assert daemon.metrics()["oxphp_certificate_expiry_timestamp_seconds"] == expiry


def test_a_certificate_outlasts_a_restart_and_a_reload(start, pebble):
    daemon = start(SHOP)
    wait_for_certificate(daemon, "shop")
    first = presented(daemon, pebble.client(), "shop.test")

    # Sites are taken in order, so once the last has its certificate, the first has been passed over.
    assert daemon.stop() == 0
    add_site(daemon, BLOG)
    daemon.start()
    assert presented(daemon, pebble.client(), "shop.test") == first
    wait_for_certificate(daemon, "blog")
    add_site(daemon, {"hosts": ["new.test"]})
    assert "reloaded" in daemon.reload()
    daemon.wait_for_log("got a certificate for new.test")
    assert presented(daemon, pebble.client(), "shop.test") == first
    assert pebble.orders() == 3


def test_a_new_host_gets_a_new_certificate(start, pebble):
    daemon = start(BLOG)
    wait_for_certificate(daemon, "blog")
    daemon.config.write_text(daemon.config.read_text().replace('"blog.test"', '"blog.test", "news.test"'))
    daemon.reload()
    daemon.wait_for_log("got a certificate for blog.test, news.test")
    assert names_in(presented(daemon, pebble.client(), "news.test")) == ["blog.test", "news.test"]


@pytest.mark.parametrize("pebble", [{"valid_seconds": 7}], indirect=True)
def test_it_is_renewed_with_a_third_of_its_life_left(start, pebble):
    daemon = start(BLOG)
    expiry = wait_for_certificate(daemon, "blog")
    first = presented(daemon, pebble.client(), "blog.test")
    daemon.wait_until(lambda: daemon.metrics()[EXPIRY % "blog"] > expiry, "the renewal")
    second = presented(daemon, pebble.client(), "blog.test")
    life = expiry - ssl.cert_time_to_seconds(first["notBefore"])
    assert ssl.cert_time_to_seconds(second["notBefore"]) >= expiry - life // 3
    assert second["serialNumber"] != first["serialNumber"]


def test_a_failure_backs_off_through_a_reload_and_is_mended(start, pebble, stored):
    pebble.break_dns("www.shop.test")
    daemon = start(SHOP)
    daemon.wait_for_log(r"site shop: no certificate for shop.test, www.shop.test: .*www.shop.test.*; trying again in 2 s")
    daemon.wait_for_log("trying again in 16 s")
    assert (daemon.metrics()[EXPIRY % "shop"], daemon.metrics()[FAILURES % "shop"]) == (0, 2)
    with pytest.raises(ssl.SSLError, match="UNRECOGNIZED_NAME"):
        presented(daemon, pebble.client(), "shop.test")

    pebble.mend_dns("www.shop.test")
    add_site(daemon, BLOG)
    daemon.reload()
    daemon.wait_for_log("got a certificate for blog.test")
    assert pebble.orders() == 3
    assert json.loads((stored / "shop.attempts").read_text())["count"] == 2
    daemon.wait_for_metric(FAILURES % "shop", 2)

    # This is how the manual says to try again at once.
    (stored / "shop.attempts").unlink()
    daemon.reload()
    daemon.wait_for_log("got a certificate for shop.test")
    assert names_in(presented(daemon, pebble.client(), "shop.test")) == SHOP["hosts"]


def test_it_recovers_by_itself(start, pebble, stored):
    pebble.break_dns("blog.test")
    daemon = start(BLOG)
    daemon.wait_for_log("trying again in 2 s")
    pebble.mend_dns("blog.test")
    wait_for_certificate(daemon, "blog")
    daemon.wait_until(lambda: json.loads((stored / "blog.attempts").read_text())["count"] == 0, "the count to end")


def test_an_authority_that_is_not_trusted_gets_no_order(start, pebble, certificate):
    daemon = start(BLOG, started=False)
    daemon.env["ACME_TLS_CA"] = certificate.cert
    daemon.start()
    daemon.wait_for_log("no certificate for blog.test: SSL certificate problem")
    assert pebble.orders() == 0


def test_format_1_is_read(start, pebble, stored, tmp_path):
    stored.mkdir(parents=True)
    account = subprocess.check_output("openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256".split())
    (stored / "account.key").write_bytes(account)
    kept = Certificate(tmp_path / "kept", SHOP["hosts"])
    (stored / "shop.pem").write_text(kept.key.read_text() + kept.cert.read_text())
    (stored / "damaged.test.pem").write_text("half a file")
    for name, seconds in {"waiting.test": 3600, "wrong-clock.test": 10**9}.items():
        attempts = {"hosts": [name], "count": 5, "next": int(time.time()) + seconds}
        (stored / f"{name}.attempts").write_text(json.dumps(attempts))

    daemon = start(SHOP, *({"hosts": [name]} for name in ["waiting.test", "wrong-clock.test", "damaged.test"]))
    assert names_in(presented(daemon, kept.client(), "shop.test")) == SHOP["hosts"]
    daemon.wait_for_log("site damaged.test: a new certificate is needed")
    wait_for_certificate(daemon, "wrong-clock.test")
    wait_for_certificate(daemon, "damaged.test")
    assert pebble.orders() == 2 and daemon.metrics()[EXPIRY % "waiting.test"] == 0
    assert (stored / "account.key").read_bytes() == account


@pytest.mark.parametrize(
    "name, cause", [("account.key", "account.key: cannot use a P-256 key"), (".", "state_dir: cannot make")]
)
def test_a_state_directory_that_cannot_be_used_stops_the_start(start, stored, name, cause):
    (stored / name).parent.mkdir(parents=True)
    (stored / name).write_text("something else")
    daemon = start(BLOG, started=False)
    daemon.launch()
    assert daemon.wait() == 1 and cause in daemon.log()
    (stored / name).unlink()
    daemon.start()
    wait_for_certificate(daemon, "blog")
