"""Several sites in one daemon."""

import json
import re
import ssl
import subprocess
from urllib.parse import quote

import pytest

from harness.apps import Browser
from harness.client import Connection
from harness.program import PATIENCE, TROUPE, environment
from harness.tls import Certificate, Naming, https_address, presented

BOTH = {"LISTEN_ADDR": "http://127.0.0.1:0,https://127.0.0.1:0"}
VISITS = r"OxPHP\Shared\Registry::counter('%s', fn () => new OxPHP\Shared\Counter())"


def site(name, **sections):
    sections["php"] = {"environment": {"SITE": name}} | sections.get("php", {})
    return {"name": name, "hosts": [f"{name}.test"], **sections}


@pytest.fixture
def host(app):
    """Each site evaluates what `ask` sends it. One does not boot while it has a file `NAME.broken`."""

    def start(*sites, settings=None, **options):
        return app(
            "echo json_encode(eval(($_GET['code'] ?? 'return getenv(\"SITE\")') . ';'));",
            boot="is_file($broken = __DIR__ . '/' . getenv('SITE') . '.broken') && eval(file_get_contents($broken));",
            settings={"sites": sites, **(settings or {})},
            **options,
        )

    return start


def begin(daemon, name, code):
    return daemon.begin(f"/?code={quote(code)}", {"Host": f"{name}.test"})


def ask(daemon, name, expression="getenv('SITE')"):
    with begin(daemon, name, f"return {expression}") as call:
        return call.response().json()


def status_of(daemon, name):
    return daemon.get("/", {"Host": f"{name}.test"}).status


def visit(daemon, name, key="visits"):
    with begin(daemon, name, f"$visits = {VISITS % key}; $visits->add(1); return $visits->get()") as call:
        return call.response().json()


def reload_with(daemon, *sites):
    daemon.config.write_text(json.dumps(json.loads(daemon.config.read_text()) | {"sites": sites}))
    return daemon.reload()


@pytest.fixture
def troupe(tmp_path):
    (tmp_path / "public").mkdir()

    def run(text, command="check", *arguments):
        (tmp_path / "troupe.yaml").write_text(text)
        words = [TROUPE, command, "--config", "troupe.yaml", *arguments]
        return subprocess.run(words, cwd=tmp_path, env=environment({}), capture_output=True, text=True, timeout=PATIENCE)

    return run


# Host names


def test_the_exact_name_wins_and_then_the_longest_wildcard(host):
    named = [site("wide", hosts=["*.a.test"]), site("narrow", hosts=["*.b.a.test"]), site("exact", hosts=["A.test", "x.b.a.test", "[::1]"])]
    daemon = host(*named)
    expected = {"a.test": "exact", "A.TEST.:81": "exact", "x.b.a.test": "exact", "[::1]:80": "exact"}
    expected |= {"b.a.test": "wide", "x.y.a.test": "wide", "y.b.a.test": "narrow"}
    assert {name: daemon.get("/", {"Host": name}).json() for name in expected} == expected
    unknown = ["xa.test", "test", "a.test.b", "127.0.0.1"]
    assert [daemon.get("/", {"Host": name}).status for name in unknown] == [421] * 4
    assert daemon.connect().send("GET / HTTP/1.0\r\n\r\n").response().status == 421

    reload_with(daemon, site("rest", hosts=["*"]), *named)
    assert {name: daemon.get("/", {"Host": name}).json() for name in expected} == expected
    assert [daemon.get("/", {"Host": name}).json() for name in unknown] == ["rest"] * 4
    assert daemon.connect().send("GET / HTTP/1.0\r\n\r\n").response().json() == "rest"


def test_one_connection_reaches_each_site(host):
    client = host(site("a"), site("b")).connect()
    assert [client.request("GET", "/", {"Host": f"{name}.test"}).json() for name in "aba"] == list("aba")
    assert client.request("GET", "http://b.test/", {"Host": "a.test"}).json() == "b"


# Settings


def test_each_site_has_its_own_root_mode_and_workers(serve):
    counting = "<?php $n = 0; oxphp_worker(function () use (&$n) { echo ++$n; });"
    daemon = serve(
        {"a/index.php": "<?php echo 'a';", "a/only.txt": "of a", "b/index.php": "<?php echo 'b';", "c/index.php": counting},
        settings={
            "php.entry": "index.php",
            "php.workers": 2,
            "sites": [
                site("a", http={"document_root": "public/a"}),
                site("b", http={"document_root": "public/b"}, php={"workers": 3}),
                site("c", http={"document_root": "public/c"}, php={"workers": 1, "worker_mode": True}),
            ],
        },
    )
    assert [daemon.get("/only.txt", {"Host": f"{name}.test"}).text for name in "abcc"] == ["of a", "b", "1", "2"]
    assert [daemon.metrics()[f'oxphp_workers_current{{site="{name}"}}'] for name in "abc"] == [2, 3, 1]


def test_ini_is_inherited_and_overridden(host, mode):
    own = {"memory_limit": "32M", "date.timezone": "Asia/Tokyo", "error_reporting": "E_ALL & ~E_NOTICE", "post_max_size": "10"}
    daemon = host(site("a", php={"ini": own}), site("b"), ini={"memory_limit": "77M", "precision": "5"}, settings={"async.workers": 1})
    seen = "[ini_get('memory_limit'), date_default_timezone_get(), error_reporting() & E_NOTICE, (string) M_PI]"
    for _ in range(2):
        assert ask(daemon, "a", seen) == ["32M", "Asia/Tokyo", 0, "3.1416"]
        assert ask(daemon, "b", seen) == ["77M", "UTC", 8, "3.1416"]
        assert ask(daemon, "a", "ini_set('memory_limit', '99M')") == "32M"
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    posted = [daemon.post("/?code=return+count($_POST)", "x=" + "y" * 20, form | {"Host": f"{name}.test"}) for name in "ab"]
    assert [each.json() for each in posted] == [0, 1]
    assert [begin(daemon, name, "return strlen(str_repeat('x', 40 << 20))").response().status for name in "ab"] == [500, 200]


def test_a_site_may_have_every_directive_that_is_not_for_all(host, mode):
    daemon = host(site("a"), site("b"))
    common = r"opcache\.|apc\.|disable_|extension_dir|browscap|phar\.cache_list|max_input_time"
    before = ask(daemon, "b", "ini_get_all(null, false)")
    own = {name: value for name, value in before.items() if value and not re.match(common, name)}
    own |= {"open_basedir": "/", "default_mimetype": "text/x-a", "max_execution_time": "7", "opcache.revalidate_freq": "9"}
    assert "reloaded" in reload_with(daemon, site("a", php={"ini": own}), site("b"))
    assert ask(daemon, "a", "ini_get_all(null, false)") == before | own
    assert ask(daemon, "b", "ini_get_all(null, false)") == before
    assert daemon.get("/", {"Host": "a.test"}).headers["Content-Type"].startswith("text/x-a")


def test_the_environment_reaches_scripts_children_and_tasks(app, mode):
    daemon = app(
        """
        $look = static fn () => [
            getenv('WHO'), getenv()['WHO'], $_ENV['WHO'], $_SERVER['WHO'], exec('echo $WHO'),
            getenv('COMMON'), getenv('ONLY_A'), ini_get('precision'),
        ];
        echo json_encode([$look(), oxphp_async_await(oxphp_async($look))]);
        putenv('WHO=changed');
        """,
        settings={
            "async.workers": 1,
            "php.environment": {"WHO": "top", "COMMON": "all"},
            "sites": [site("a", php={"environment": {"WHO": "a", "ONLY_A": "1"}, "ini": {"precision": 3}}), site("b")],
        },
        env={"WHO": "daemon"},
    )
    for _ in range(2):
        assert ask(daemon, "a") == [["a"] * 5 + ["all", "1", "3"]] * 2
        assert ask(daemon, "b") == [["top"] * 5 + ["all", False, "14"]] * 2


def test_hooks_are_a_sites_own(host):
    daemon = host(site("a", php={"hooks": "all"}), site("b"))
    calls = {name: begin(daemon, name, f"mark('{name}'); while (!is_file(getenv('GATES') . '/{name}.open')) usleep(2000)") for name in "ab"}
    for name in "ab":
        daemon.reached(name)
    behind = begin(daemon, "b", "return is_file(getenv('GATES') . '/b.open')")
    daemon.wait_for_metric('oxphp_queue_depth{site="b"}', 1)
    assert ask(daemon, "a") == "a"
    for name, call in calls.items():
        daemon.open(name)
        assert call.response().status == 200
    assert behind.response().json() is True


def test_limits_and_rules_are_inherited_and_overridden(host):
    daemon = host(
        site("a", http={"max_body_bytes": 100}, rules=[{"path": "/own", "respond": "own"}, {"path": "/all", "respond": "late"}]),
        site("b"),
        site("c", http={"rate_limit": 1}),
        settings={"http.max_body_bytes": 10, "rules": [{"path": "/all", "respond": "all"}]},
    )
    assert [status_of(daemon, name) for name in "ccb"] == [200, 429, 200]
    assert [daemon.post("/", "x" * 50, {"Host": f"{name}.test"}).status for name in "ab"] == [200, 413]
    texts = [daemon.get(path, {"Host": f"{name}.test"}).text for name in "ab" for path in ("/all", "/own")]
    assert texts == ["all", "own", "all", '"b"']


def test_run_takes_a_sites_settings(troupe, tmp_path):
    (tmp_path / "show.php").write_text("<?php echo getenv('WHO'), ini_get('precision'), ini_get('memory_limit');")
    text = "php: {ini: {precision: 3, memory_limit: 50M}}\nsites: [{hosts: [a.test], php: {ini: {precision: 4}, environment: {WHO: a}}}]"
    assert troupe(text, "run", "--site", "a.test", "show.php").stdout == "a450M"
    assert troupe(text, "run", "show.php").stdout == "350M"
    assert 'no site called "b"' in troupe(text, "run", "--site", "b", "show.php").stderr


@pytest.mark.parametrize(
    "second, message",
    [
        ("name: b", "troupe.yaml:3: sites[2]: hosts is required"),
        ("hosts: [A.test]", 'troupe.yaml:3: hosts: an earlier site has "a.test"'),
        ("{hosts: [b.test], name: a.test}", 'troupe.yaml:3: name: an earlier site is called "a.test"'),
        ("{hosts: [b.test], name: ../b}", "troupe.yaml:3: name: expected up to 64 letters"),
        ("hosts: ['b.test:80']", "troupe.yaml:3: hosts: expected a list of names"),
        ("hosts: [b.test]\n  php:\n    workers: many", "troupe.yaml:5: php.workers: expected a number"),
        ("hosts: [b.test]\n  http: {listen: 80}", "troupe.yaml:4: http.listen: this holds for all sites"),
        ("hosts: [b.test]\n  host: c.test", 'troupe.yaml:4: unknown key "host"; did you mean "hosts"?'),
        ("hosts: [b.test]\n  sites: []", "troupe.yaml:4: a site cannot have sites"),
        ("hosts: [b.test]\n  http: {document_root: gone}", "troupe.yaml:4: http.document_root: expected a directory"),
        ("hosts: [b.test]\nphp: {entry: gone.php}", "troupe.yaml:2: sites[1], from troupe.yaml:4: php.entry: expected a file"),
        ("hosts: [b.test]\nhosts: [c.test]", "troupe.yaml:4: hosts: with sites, each of them has its own"),
        ("hosts: ['*.b.test']\n  http: {acme: true}", 'troupe.yaml:4: http.acme: no certificate can be had for "*.b.test"'),
        ("hosts: [b.test]\n  http: {acme: true}\nacme: {tls_ca: gone.pem}", "troupe.yaml:5: acme.tls_ca: expected a file"),
        ("hosts: [b.test]\nhttp: {acme: true, listen: 443}", "troupe.yaml:4: http.listen: site a.test: http.acme needs an address for plain HTTP"),
        ("hosts: [b.test]\nhttp: {tls_cert: gone.pem}", "TLS needs both http.tls_cert and http.tls_key"),
        ("hosts: [b.test]\n  php: {ini: {precison: 3}}", 'site b.test: php.ini: PHP has no directive named "precison"'),
        ("hosts: [b.test]\n  php: {ini: {disable_functions: exec}}", 'site b.test: php.ini: "disable_functions" holds for all sites'),
        ("hosts: [b.test]\n  php: {ini: {precision: -5}}", 'site b.test: php.ini: PHP does not take this value of "precision"'),
    ],
)
def test_a_bad_setting_says_where_it_is(troupe, second, message):
    result = troupe(f"sites:\n- hosts: [a.test]\n- {second}\n")
    assert result.returncode == 1 and message in result.stderr, result.stderr


def test_check_prints_a_file_that_means_the_same(troupe, certificate):
    store = {"match": ["jobs.*", "locks.*"], "url": "unix:///run/redis.sock"}
    given = {
        "http": {"listen": ["http://127.0.0.1:80", "https://127.0.0.1:443"], "access_log": "all", **certificate.settings},
        "php": {"workers": 3, "ini": {"precision": 5}, "environment": {"COMMON": "all"}},
        "shared": {"stores": [store]},
        "executors": {"mail": {"concurrency": 2}},
        "rules": [{"path": "/old", "redirect": "/new"}],
        "sites": [
            site("a", http={"acme": True}, php={"ini": {"precision": 6}}, shared={"stores": [store | {"match": "jobs.*"}]}),
            {"hosts": ["*", "*.b.test"], "http": {"tls_cert": ""}, "rules": [{"path": "/no", "deny": 403}]},
        ],
    }
    first = troupe(json.dumps(given))
    assert first.returncode == 0, first.stderr
    assert troupe(first.stdout).stdout == first.stdout
    top, *sites = first.stdout.split("  - name: ")
    assert [f"tls_cert: {certificate.cert}" in each for each in (top, *sites)] == [True, False, False]
    assert [re.findall(r'prefix: "?([\w:]+)', each) for each in sites] == [["troupe:a:"] * 2, ["troupe:_:"]]
    assert [each.count("redirect: /new") for each in sites] == [1, 1]


# What is a site's own


def test_shared_names_are_a_sites_own(host, store):
    daemon = host(site("a"), site("b"), settings=store)
    assert [visit(daemon, name, "stored.visits") for name in "aaba"] == [1, 2, 1, 3]


def test_sites_that_give_one_prefix_share_a_store(host, redis):
    shared = {"stores": redis.store()["shared.stores"]}
    daemon = host(site("a", shared=shared), site("b", shared=shared))
    assert [visit(daemon, name, "stored.visits") for name in "ab"] == [1, 2]


def test_sessions_are_a_sites_own(host, mode):
    daemon = host(site("a"), site("b"))
    browser = Browser(daemon.address)

    def count(name):
        browser.host = f"{name}.test"
        return browser.get("/?code=" + quote("session_start(); return $_SESSION['n'] = ($_SESSION['n'] ?? 0) + 1")).json()

    assert [count(name) for name in "aaba"] == [1, 2, 1, 3]


def test_shared_entries_follow_their_site_through_reloads(host):
    daemon = host(site("a"), site("b"))
    assert [visit(daemon, name) for name in "aaab"] == [1, 2, 3, 1]
    assert "reloaded" in reload_with(daemon, site("b"), site("a"))
    assert [visit(daemon, name) for name in "ab"] == [4, 2]
    assert "reloaded" in reload_with(daemon, site("c"), site("a"), site("b"))
    assert [visit(daemon, name) for name in "abc"] == [5, 3, 1]
    assert "reloaded" in reload_with(daemon, site("b"), site("a", hosts=["d.test"]))
    assert [visit(daemon, name) for name in "db"] == [6, 4] and status_of(daemon, "c") == 421
    assert "reloaded" in reload_with(daemon, site("c"), site("b"))
    assert [visit(daemon, name) for name in "bc"] == [5, 1]
    daemon.server()
    daemon.wait_for_metric('oxphp_site_responses_total{site="b",status="2xx"}', 5)


def test_a_request_outlasts_the_removal_of_its_site(host):
    daemon = host(site("a"), site("b"))
    call = begin(daemon, "a", f"$visits = {VISITS % 'visits'}; $visits->add(7); gate('held'); return $visits->get()")
    daemon.reached("held")
    assert "reloaded" in reload_with(daemon, site("b"))
    daemon.open("held")
    assert call.response().json() == 7


def test_the_most_sites_start_and_reload(host):
    daemon = host(*(site(f"s{n}") for n in range(100)))
    assert visit(daemon, "s99") == 1
    assert "reloaded" in daemon.reload()
    assert visit(daemon, "s99") == 2


# One site's trouble


def test_an_overloaded_site_leaves_the_others_serving(host):
    daemon = host(site("a", php={"queue_capacity": 1}), site("b"), mode="classic")
    calls = [begin(daemon, "a", "gate('held')")]
    daemon.reached("held")
    calls.append(begin(daemon, "a", "return 1"))
    daemon.wait_for_metric('oxphp_queue_depth{site="a"}', 1)
    assert [status_of(daemon, name) for name in "ab"] == [529, 200]
    daemon.open("held")
    assert [call.response().status for call in calls] == [200, 200]


@pytest.mark.parametrize("fault", ["throw new Exception('no database');", "fault('SIGSEGV');"], ids=["throws", "crashes"])
def test_a_site_that_does_not_boot_is_tried_again_while_the_others_serve(host, faulty, fault):
    daemon = host(site("a"), site("b"), files={"a.broken": fault}, ini=faulty)
    assert re.search("site a: request worker 0 did not boot.*the other sites are served", daemon.log())
    assert status_of(daemon, "a") == 500 and visit(daemon, "b") == 1
    assert daemon.internal("/health").json()["plugins"] == {"site:a": "degraded", "site:b": "ok"}
    assert daemon.internal("/readyz").status == 200

    assert daemon.run_reload() == (0, "")
    assert status_of(daemon, "a") == 500 and visit(daemon, "b") == 2
    assert "replacing the server process" not in daemon.log()
    (daemon.root / "a.broken").unlink()
    daemon.wait_until(lambda: status_of(daemon, "a") == 200, "the site to boot")


def test_a_site_that_hangs_as_it_boots_is_left_behind(host):
    daemon = host(site("a"), site("b"), files={"a.broken": "gate('boot');"})
    assert "site a: its workers are slow to boot" in daemon.log()
    assert [status_of(daemon, name) for name in "ab"] == [500, 200]
    daemon.open("boot")
    daemon.wait_until(lambda: status_of(daemon, "a") == 200, "the site to boot")


def test_a_reload_that_would_break_a_site_fails(host):
    daemon = host(site("a"), site("b"))
    assert [visit(daemon, name) for name in "ab"] == [1, 1]
    daemon.write("b.broken", "exit(1);")
    assert re.search("reload failed.*site b: request worker 0 did not boot", daemon.reload())
    assert [visit(daemon, name) for name in "ab"] == [2, 2]
    (daemon.root / "b.broken").rename(daemon.root / "c.broken")
    assert re.search("reload failed.*site c: ", reload_with(daemon, site("a"), site("b"), site("c")))
    assert [visit(daemon, name) for name in "ab"] == [3, 3]


def test_the_start_fails_if_no_site_boots(host):
    daemon = host(site("a"), site("b"), files={"a.broken": "exit(1);", "b.broken": "exit(1);"}, started=False)
    daemon.launch()
    assert daemon.wait() == 1 and "did not boot" in daemon.log()
    (daemon.root / "b.broken").unlink()
    daemon.start()
    assert ask(daemon, "b") == "b"


def test_a_crash_leaves_the_other_sites_their_requests_and_entries(host, faulty):
    daemon = host(site("a"), site("b"), ini=faulty)
    assert visit(daemon, "b") == 1
    call = begin(daemon, "b", "gate('held'); return 'done'")
    daemon.reached("held")
    assert begin(daemon, "a", "fault('SIGSEGV')").response().status == 502
    daemon.wait_for_metric('oxphp_thread_faults_total{site="a",pool="request",cause="SIGSEGV"}', 1)
    daemon.open("held")
    assert call.response().json() == "done"
    assert visit(daemon, "b") == 2 and ask(daemon, "a") == "a"


# HTTPS


def test_the_name_in_the_handshake_chooses_the_certificate(host, tmp_path):
    a, b = Certificate(tmp_path / "a", ["a.test"]), Certificate(tmp_path / "b", ["*.b.test"])
    daemon = host(site("a", http=a.settings), site("b", hosts=["*.b.test"], http=b.settings), site("c"), env=BOTH)
    for version in (ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3):
        assert Browser(https_address(daemon), "A.test", a.client(version)).get("/").json() == "a"
        assert Browser(https_address(daemon), "x.b.test", b.client(version)).get("/").json() == "b"
    for name in ("c.test", "unknown.test"):
        with pytest.raises(ssl.SSLError, match="UNRECOGNIZED_NAME"):
            presented(daemon, a.client(), name)

    renewed = Certificate(tmp_path / "a", ["a.test", "more.test"])
    daemon.reload()
    assert len(presented(daemon, renewed.client(), "a.test")["subjectAltName"]) == 2


def test_the_top_levels_certificate_is_for_all_other_names(host, certificate, tmp_path):
    own = Certificate(tmp_path / "a", ["a.test"])
    daemon = host(site("a", http=own.settings), site("b"), env=BOTH | certificate.env)
    assert presented(daemon, own.client(), "a.test")["subjectAltName"] == (("DNS", "a.test"),)
    trusting = certificate.client()
    trusting.check_hostname = False
    for name in ("b.test", "unknown.test", None):
        with Connection(https_address(daemon), Naming(trusting, name)) as client:
            assert client.request("GET", "/", {"Host": "b.test"}).json() == "b"
            assert client.request("GET", "/", {"Host": "unknown.test"}).status == 421


def test_a_site_with_a_certificate_redirects_plain_http(host, certificate):
    secure = certificate.settings
    daemon = host(
        site("a", http=secure),
        site("b", http=secure | {"https_only": False}),
        site("c"),
        site("d", http=secure | {"trusted_proxies": "127.0.0.1"}),
        env=BOTH,
    )
    moved = daemon.get("/x%20y?q=1", {"Host": "a.test"})
    assert (moved.status, moved.headers["Location"]) == (301, "https://a.test/x%20y?q=1")
    moved = daemon.post("/", "x", {"Host": f"a.test:{daemon.address[1]}"})
    assert (moved.status, moved.headers["Location"]) == (308, f"https://a.test:{https_address(daemon)[1]}/")
    assert [status_of(daemon, name) for name in "bcd"] == [200, 200, 301]
    assert [daemon.get("/", {"Host": f"{name}.test", "X-Forwarded-Proto": "https"}).status for name in "ad"] == [301, 200]


# The internal server


def test_the_internal_pages_tell_the_sites_apart(host, tmp_path):
    own = Certificate(tmp_path, ["b.test"])
    daemon = host(site("a", php={"workers": 2}), site("b", http=own.settings), env=BOTH)
    assert [visit(daemon, "a"), status_of(daemon, "b"), status_of(daemon, "c")] == [1, 301, 421]
    daemon.wait_for_metric('oxphp_site_responses_total{site="a",status="2xx"}', 1)
    daemon.wait_for_metric('oxphp_site_responses_total{site="b",status="3xx"}', 1)
    metrics = daemon.metrics()
    assert metrics["oxphp_requests_total"] == 3
    expiry = ssl.cert_time_to_seconds(presented(daemon, own.client(), "b.test")["notAfter"])
    assert {name: value for name, value in metrics.items() if "expiry" in name or "acme" in name} == {
        'oxphp_certificate_expiry_timestamp_seconds{site="b"}': expiry
    }

    assert daemon.internal("/health").json()["plugins"] == {"site:a": "ok", "site:b": "ok"}
    config = daemon.internal("/config").json()
    shown = {name: (each["hosts"], each["php_workers"], each["tls_enabled"]) for name, each in config["sites"].items()}
    assert shown == {"a": (["a.test"], "2", False), "b": (["b.test"], "1", True)} and config["tls_enabled"]

    listed = [daemon.internal(f"/__ox_shared/entries?limit=5&site={name}").text for name in "ab"]
    assert ['"visits"' in each for each in listed] == [True, False]
    assert [daemon.internal(f"/__ox_shared/summary{query}").status for query in ("", "?site=c", "?site=b")] == [400, 400, 200]
