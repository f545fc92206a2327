"""Symfony and Laravel in worker mode, through the adapters."""

import hashlib
import json
import re

import pytest
from harness import apps
from harness.apps import Browser

NOBODY = {"user": None, "note": None, "query": None}
ENDINGS = {"return": 200, "exception": 500, "error": 500, "exit": 200}

on_the_newest = pytest.mark.parametrize("generation", [apps.NEWEST], ids=str)


@pytest.fixture(params=apps.GENERATIONS, ids=str)
def generation(request):
    return request.param


@pytest.fixture
def start(serve, tmp_path, generation):
    sites = []

    def start(framework, settings=None, ini=None):
        root = apps.copy_symfony(tmp_path) if framework == "symfony" else apps.copy_laravel(tmp_path, generation)
        own = {"http.document_root": str(root), "php.entry": "worker.php", "php.worker_mode": True}
        site = serve(settings=own | (settings or {}), ini=generation.ini | (ini or {}), env=apps.ENV)
        sites.append((framework, site))
        return site

    yield start
    for framework, site in sites:
        generation.assert_ran(framework, *site.get("/version").json())


@pytest.fixture(params=["symfony", "laravel"])
def site(request, start):
    return start(request.param)


def test_concurrent_users_see_only_their_own_data(site):
    ann, bob = Browser(site.address), Browser(site.address)
    assert ann.get("/login?name=ann").status == bob.get("/login?name=bob").status == 200

    first = site.begin("/me?q=a&gate=ann", ann.headers())
    site.reached("ann")
    others = [site.begin("/me?q=b", bob.headers()), site.begin("/me")]
    site.wait_for_metric("oxphp_queue_depth", 2)
    site.open("ann")
    assert first.response().json() == {"user": "ann", "note": "ann", "query": "a"}
    assert others[0].response().json() == {"user": "bob", "note": "bob", "query": "b"}
    assert others[1].response().json() == NOBODY


def test_nothing_of_a_user_outlives_a_request_however_it_ends(site):
    bob = Browser(site.address)
    bob.get("/login?name=bob")
    for ending, status in ENDINGS.items():
        assert site.get(f"/dirty?end={ending}&q=x").status == status, ending
        assert site.get("/me").json() == NOBODY, ending
        assert bob.get("/me").json() == {"user": "bob", "note": "bob", "query": None}, ending


@pytest.mark.parametrize(("framework", "debug"), [("symfony", "0"), ("symfony", "1"), ("laravel", "0")])
def test_a_cycle_ends_with_its_request_and_its_destructor_leaves_nothing(start, tmp_path, framework, debug):
    site = start(framework, {"php.environment": {"APP_DEBUG": debug}})
    assert [site.get("/lock?in=cycle").json() for _ in range(3)] == [[True, None, None]] * 3
    site.wait_until(lambda: (tmp_path / "destructed").read_text() == "xxx", "the last destructor")


@on_the_newest
@pytest.mark.parametrize("collector", ["1", "0"])
def test_what_laravel_drops_leaves_nothing_by_its_destructor(start, collector):
    site = start("laravel", ini={"zend.enable_gc": collector})
    assert [site.get(f"/lock?in={place}").json() for place in ["container", "static"] * 2] == [[True, None, None]] * 4


def test_uploads_streams_and_files(site):
    for content in (b"first", bytes(range(256)) * 4000):
        answer = Browser(site.address).upload("/upload", "a.bin", content)
        assert answer.json() == [hashlib.md5(content).hexdigest()]
        assert site.get(f"/stream?q={len(content)}").text == f"one{len(content)}"
        part = site.get("/file", {"Range": "bytes=0-4"})
        assert (part.status, part.text) == (206, "<?php")


def test_each_request_parses_its_own_form(site):
    for name in ("ann", "bob"):
        answer = site.request("PUT", "/form", {"Content-Type": "application/x-www-form-urlencoded"}, f"{name}=1")
        assert answer.json() == {name: "1"}


@on_the_newest
def test_a_file_can_be_uploaded_with_put(site):
    for content in (b"first", b"second"):
        assert Browser(site.address).upload("/upload", "a.bin", content, "PUT").json() == [hashlib.md5(content).hexdigest()]


def test_laravel_returns_to_its_booted_state(start, tmp_path):
    site = start("laravel")
    for ending in ENDINGS:
        site.get(f"/dirty?end={ending}")
        assert site.get("/state").json() == ["clean", "en", "en", "en", {}, {}, None, [], 2, 1]
    # Once for each request but the one that exits.
    assert (tmp_path / "terminated").read_text() == "xxx"


def test_a_task_runs_an_eloquent_query(start, tmp_path):
    site = start("laravel", {"async.workers": 1, "async.bootstrap": str(tmp_path / "tasks.php")})
    assert site.get("/task?id=1").json() == ["ann", "Asia/Tokyo"]
    assert site.get("/task?id=2").json() == ["bob", "Asia/Tokyo"]


def test_laravel_resets_what_octane_does(start, generation):
    site = start("laravel")
    for _ in range(3):
        assert site.get("/octane").json() == {
            "assets": [],
            "drivers": [],
            "cache": None,
            "queries": [0, [], False],
            "dates": "en",
            "fallback": "en",
            "url": "http://localhost",
            "page": 1,
            "reset link": False,
            "slow": generation.laravel > 8,
        }


def test_laravel_resets_the_statics_of_the_framework(start):
    site = start("laravel")
    for _ in range(3):
        found = site.get("/statics").json()
        assert found == {"facade": None, "macros": [False, False], "year": True, "length": 255, "uuid": False, "words": False}


@on_the_newest
def test_laravel_resets_properties_that_have_hooks_or_a_private_setter(start):
    site = start("laravel")
    assert [site.get("/counter").json() for _ in range(3)] == [[0, 100, 1], [0, 100, 2], [0, 100, 3]]


def test_laravel_takes_no_request_while_the_last_one_works_after_its_response(start):
    site = start("laravel")
    assert site.get("/linger").status == 200
    site.reached("lingering")
    waiting = site.begin("/me")
    site.wait_for_metric("oxphp_queue_depth", 1)
    site.open("lingering")
    assert waiting.response().json() == NOBODY
    assert site.has_reached("ended as ann")


@on_the_newest
def test_laravel_resets_its_recent_features(start, tmp_path):
    site = start("laravel")
    for name, ending in zip("abcde", [*ENDINGS, "return"]):
        assert site.get(f"/recent?name={name}&end={ending}", {"Host": f"{name}.example"}).status == ENDINGS[ending]
        assert json.loads((tmp_path / "found").read_text()) == {
            "once": name,
            "lazy": ["EUR", name, name, None],
            "context": [{"boot": "kept"}, [], []],
            "vite": [None, []],
            "http": [],
            "number": ["en", "USD"],
            "uri": f"http://{name}.example/a",
            "blade": name,
            "encoded": "&lt;",
        }
    assert site.get("/up").status == 200
    # What a request defers runs only if it succeeds, and never in another.
    assert (tmp_path / "deferred").read_text() == "a:a e:e "


def test_laravel_writes_each_requests_buffered_log_with_an_id_of_its_own(start, tmp_path):
    site = start("laravel")
    for _ in range(3):
        site.get("/octane")
    site.get("/me")
    ids = re.findall(r'visited \[\] {"uid":"(\w+)"(?:,"boot":"kept")?}', (tmp_path / "buffered.log").read_text())
    assert len(set(ids)) == 3


@pytest.mark.parametrize("change", ["prefix", "hook", "pretend", "purge", "tenant", "tenant_and_back", "reconnect"])
def test_laravel_passes_on_no_change_to_a_connection(start, change):
    site = start("laravel")
    # The first makes the connection, and the second finds it.
    for _ in range(2):
        assert site.get(f"/connection?change={change}").status == 200
        users, _ = site.get("/connection").json()
        assert users == 2


def test_laravel_keeps_its_connections(start):
    site = start("laravel")
    site.get("/connection")
    first, *later = [site.get("/connection").json()[1] for _ in range(3)]
    assert later == [first + 1, first + 2]


def test_symfony_returns_to_its_booted_state(start):
    site = start("symfony")
    for _ in range(2):
        assert site.get("/state", {"X-Forwarded-For": "192.0.2.1"}).json() == ["192.0.2.1", 0, None]
        site.reached("reset")


@on_the_newest
def test_symfony_knows_that_it_is_a_worker(start):
    assert start("symfony").get("/mode").json() == [True, True]


@pytest.mark.parametrize(("cause", "message"), [("compile", "Cannot redefine"), ("memory", "Allowed memory size")])
def test_the_framework_reports_a_fatal_error_and_gives_its_page(site, cause, message):
    answer = site.get(f"/fatal?cause={cause}")
    assert answer.status == 500 and "Server Error" in answer.text
    site.wait_for_log(f"(production.ERROR|critical).*{message}")
    assert site.get("/me").json() == NOBODY


def test_a_reload_reads_dot_env_again(site, tmp_path):
    assert set(site.get("/env").json()) == {"first"}
    (tmp_path / ".env").write_text("GREETING=second")
    assert "reloaded" in site.reload()
    assert set(site.get("/env").json()) == {"second"}


def test_a_reload_reads_dot_env_again_for_tasks(start, tmp_path):
    site = start("laravel", {"async.workers": 1, "async.bootstrap": str(tmp_path / "tasks.php")})
    assert site.get("/task-env").json() == ["first"]
    (tmp_path / ".env").write_text("GREETING=second")
    assert "reloaded" in site.reload()
    assert site.get("/task-env").json() == ["second"]
