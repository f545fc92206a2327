"""What an operator sees of the Shared objects."""

import pytest

BOOT = r"""
use OxPHP\Shared\{Channel, Counter, Map, Registry};
enum Suit { case Hearts; }
$jobs = Registry::channel("jobs\"\n\xff", fn () => new Channel(3));
$hits = new Counter(7);
$map = new Map(10);
$map->set('jobs', $jobs);
$jobs->sendMany([['word' => 'ééé', 5 => [1.0, true, null, 4]], $hits, Suit::Hearts, 'dropped'], 1);
"""
CODE = """
if (isset($_GET['spin'])) {
    for (mark('spinning'); !file_exists(getenv('GATES') . '/spinning.open'););
}
echo json_encode(array_map(fn ($name) => $GLOBALS[$name]->id(), ['jobs', 'hits', 'map']));
"""


@pytest.fixture
def start(app):
    def start(**env):
        daemon = app(CODE, boot=BOOT, env=env)
        daemon.jobs, daemon.hits, daemon.map = daemon.get("/").json()
        daemon.page = lambda path: daemon.internal("/__ox_shared/" + path)
        return daemon

    return start


def test_the_endpoints_describe_entries_while_php_is_busy(start):
    daemon = start(SHARED_INTROSPECTION_PREVIEW_ENABLED="on", SHARED_PREVIEW_STRING_LIMIT=5, OX_SHARED_PREVIEW_ARRAY_LIMIT=3)
    daemon.begin("/?spin")
    daemon.reached("spinning")

    summary = daemon.page("summary").json()
    assert (summary["total_entries"], summary["by_type"]["Channel"]["count"]) == (3, 1)
    assert summary["total_bytes"] == sum(each["bytes"] for each in summary["by_type"].values())

    first = daemon.page("entries?limit=2").json()
    rest = daemon.page(f"entries?cursor={first['next_cursor']}").json()
    assert [each["type"] for each in first["items"] + rest["items"]] == ["Channel", "Counter", "Map"]
    assert (rest["next_cursor"], rest["total_matching"]) == (None, 3)

    assert daemon.page(f"entry?id={daemon.jobs}").json()["type_specific"] == {
        "capacity": 3,
        "count": 3,
        "pending": 3,
        "closed": False,
        "senders_blocked": 0,
        "receivers_blocked": 0,
    }
    hits = daemon.page(f"entry?id={daemon.hits}").json()
    assert (hits["type_specific"], hits["refcount"]) == ({"value": 7}, 2)

    assert daemon.page(f"preview?id={daemon.jobs}").json()["preview"] == (
        f'[["word" => "éé…", 5 => [1.0, true, null, …]], Counter#{daemon.hits}, Suit::Hearts]'
    )

    graph = daemon.page(f"graph?id={daemon.map}").json()
    assert graph["edges"] == [
        {"from": daemon.map, "to": daemon.jobs},
        {"from": daemon.jobs, "to": daemon.hits},
    ]
    assert (len(graph["nodes"]), graph["truncated"]) == (3, False)
    assert daemon.page(f"graph?id={daemon.map}&depth=1").json()["truncated"]
    assert {"tag": 31, "name": "Channel", "php_class": r"OxPHP\Shared\Channel"} in (
        daemon.page("types").json()["types"]
    )

    metrics = daemon.metrics()
    labels = rf'{{channel_id="{daemon.jobs}",name="jobs\"\n"}}'
    assert metrics["oxphp_shared_channel_count" + labels] == 3
    assert metrics["oxphp_shared_channel_items_dropped_total" + labels] == 1
    assert metrics[f'oxphp_shared_map_saturation{{map_id="{daemon.map}"}}'] == 0.1
    assert metrics['oxphp_shared_objects_total{type="Counter"}'] == 1


def test_no_page_shows_a_stored_value_unless_asked(app):
    boot = r"""
    use OxPHP\Shared\{Atomic, Channel, Counter, Flag, Map, Mutex, Once};
    $all = [new Map(), new Channel(1), new Once(), new Once(Once\FailureMode::Poison)];
    $all[0]->set('hunter2-key', 'hunter2');
    $all[1]->send('hunter2');
    $all[2]->trySet('hunter2');
    try {
        $all[3]->getOrInit(fn () => throw new Exception('hunter2'));
    } catch (Exception) {
    }
    array_push($all, new Mutex('hunter2'), new Counter(-731904), new Atomic(-731904), new Flag(true));
    """

    def pages(**settings):
        daemon = app("", boot=boot, settings=settings, ini={"mysqli.default_pw": "hunter2"})
        paths = ["/metrics", "/config", "/health", "/__ox_shared/summary", "/__ox_shared/entries"]
        entries = daemon.internal("/__ox_shared/entries").json()["items"]
        assert len(entries) == 8
        paths += [f"/__ox_shared/{page}?id={each['id']}" for each in entries for page in ("entry", "preview", "graph")]
        return "".join(daemon.internal(path).text for path in paths)

    secrets = ["hunter2", "hunter2-key", '"value":-731904', "} -731904", '"set":true']
    hidden, shown = pages(), pages(**{"shared.previews": True})
    assert [each for each in secrets if each in hidden] == []
    assert [each for each in secrets if each not in shown] == []


def test_bad_questions_get_their_cause(start):
    daemon = start()
    paths = ["entry", "entry?id=x", "entry?id=%zz", "graph?id=0", f"preview?id={daemon.jobs}", "other"]
    assert [(answer.status, answer.text[10:-2]) for answer in map(daemon.page, paths)] == [
        (400, "missing ?id="),
        (400, "?id= must be a whole number"),
        (400, "the query is malformed"),
        (404, "not found"),
        (403, "preview disabled"),
        (404, "not found"),
    ]


def test_unnamed_objects_past_the_limit_are_only_in_the_totals(start):
    metrics = start(SHARED_MAX_UNNAMED_SERIES=0).metrics()
    assert metrics['oxphp_shared_objects_total{type="Map"}'] == 1
    assert not any("map_id" in name for name in metrics)
    assert any("channel_id" in name for name in metrics)


def test_operations_of_ended_entries_stay_counted(app):
    daemon = app(r"(new OxPHP\Shared\Channel(1))->tryRecv();")
    daemon.get_all(["/"] * 3)
    metrics = daemon.metrics()
    assert metrics['oxphp_shared_operations_total{type="Channel"}'] == 3
    assert metrics['oxphp_shared_objects_total{type="Channel"}'] == 0


def test_each_part_can_be_turned_off(app, start):
    daemon = start(SHARED_METRICS_ENABLED="off", SHARED_INTROSPECTION_ENABLED="off")
    assert daemon.page("summary").status == 404
    assert not any("shared" in name for name in daemon.metrics())

    daemon = app(
        r"echo json_encode([class_exists('OxPHP\Shared\Map'), interface_exists('OxPHP\Shared\Shareable')]);",
        env={"SHARED_ENABLED": "false"},
    )
    assert daemon.get("/").json() == [False, True]
    assert daemon.internal("/__ox_shared/summary").status == 404


def test_locks_pools_and_maps_show_their_state(app):
    daemon = app(
        """
        [$mutex, $once, $pool] = $all = $GLOBALS['all'];
        echo json_encode(array_map(fn ($each) => $each->id(), $all));
        if (isset($_GET['hold'])) {
            $mutex->withLock(fn () => $once->getOrInit(fn () => $pool->with(fn () => gate('held'))));
        }
        """,
        boot=r"""
        use OxPHP\Shared\{Map, Mutex, Once, Pool};
        $all = [new Mutex(), new Once(), new Pool(fn () => new stdClass(), maxSize: 2), new Map(4)];
        $all[3]->set('key', 1);
        """,
        settings={"shared.previews": True},
    )
    mutex, once, pool, table = daemon.get("/").json()

    def facts(entry):
        return daemon.internal(f"/__ox_shared/entry?id={entry}").json()["type_specific"]

    requests = [daemon.begin("/?hold") for _ in range(2)]
    daemon.reached("held")
    daemon.wait_for_metric(f'oxphp_shared_mutex_waiters{{mutex_id="{mutex}"}}', 1)
    held = facts(mutex)
    assert (held["corrupted"], held["waiters"], held["held_by_thread"]) == (False, 1, "request-0")
    assert facts(once) == {"status": "pending", "initialized": False}
    assert facts(pool).items() >= {"max_size": 2, "count": 1, "in_use": 1, "idle": 0, "waiting": 0}.items()
    assert facts(table) == {"key_count": 1, "max_entries": 4, "saturation": 0.25, "sample_keys": ["key"]}

    daemon.open("held")
    assert [each.response().status for each in requests] == [200, 200]
    assert facts(mutex)["held_by_thread"] is None
    assert facts(once) == {"status": "ready", "initialized": True}
    assert facts(pool)["idle_by_thread"] == {"request-0": 1}
    expected = {
        f'mutex_acquires_total{{mutex_id="{mutex}"}}': 2,
        f'mutex_contended_total{{mutex_id="{mutex}"}}': 1,
        f'pool_idle{{pool_id="{pool}"}}': 1,
        f'pool_in_use{{pool_id="{pool}"}}': 0,
        f'pool_acquire_total{{pool_id="{pool}",result="ok"}}': 1,
        f'pool_wait_seconds_count{{pool_id="{pool}"}}': 1,
        f'map_entries{{map_id="{table}"}}': 1,
        f'map_max_entries{{map_id="{table}"}}': 4,
        'objects_total{type="Once"}': 1,
    }
    metrics = daemon.metrics()
    assert {name: metrics.get("oxphp_shared_" + name) for name in expected} == expected
