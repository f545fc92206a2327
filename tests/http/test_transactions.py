"""Nobody runs inside another's transaction, or leaves one open, with any client."""

import sqlite3
import uuid
from contextlib import closing

import pytest
from harness import apps
from harness.program import wait_until

TASKS = "Troupe\\Concurrent\\Executors::common()"
PERSISTENT = "[PDO::ATTR_PERSISTENT => true]"
MYSQL = "'mysql:host=127.0.0.1;port=PORT;dbname=NAME', 'root', ''"
POSTGRES = "'pgsql:host=127.0.0.1;port=PORT', 'postgres', ''"
LINK = "'host=127.0.0.1 port=PORT user=postgres'"

# The server, how to connect, and how to run $sql.
CLIENTS = {
    "pdo mysql": ("mariadb", f"new PDO({MYSQL})", "$db->exec($sql)"),
    "pdo mysql persistent": ("mariadb", f"new PDO({MYSQL}, {PERSISTENT})", "$db->exec($sql)"),
    "mysqli": ("mariadb", "new mysqli('127.0.0.1', 'root', '', 'NAME', PORT)", "$db->query($sql)"),
    "mysqli persistent": ("mariadb", "new mysqli('p:127.0.0.1', 'root', '', 'NAME', PORT)", "$db->query($sql)"),
    "pdo pgsql": ("postgres", f"new PDO({POSTGRES})", "$db->prepare($sql)->execute()"),
    "pdo pgsql persistent": ("postgres", f"new PDO({POSTGRES}, {PERSISTENT})", "$db->exec($sql)"),
    "pgsql": ("postgres", f"pg_connect({LINK})", "pg_query($db, $sql)"),
    "pgsql persistent": ("postgres", f"pg_pconnect({LINK})", "pg_query($db, $sql)"),
    "pdo sqlite": ("sqlite", "new PDO('sqlite:FILE')", "$db->exec($sql)"),
    "sqlite3": ("sqlite", "patient(new SQLite3('FILE'))", "$db->prepare($sql)->execute()"),
}
PLAIN = [name for name in CLIENTS if "persistent" not in name]

ENDINGS = {
    "return": "",
    "exit": "exit;",
    "exception": "throw new Exception('on purpose');",
    "time limit": "set_time_limit(1); oxphp_sleep(1000);",
    "fatal": "eval('class A {} class A {}');",
}


class Database:
    """A table of numbers. Its scripts have connect(), run() and add()."""

    def __init__(self, request, client):
        self.kind, connect, run = CLIENTS[client]
        self.name = f"t{uuid.uuid4().hex}"
        self.file = request.getfixturevalue("tmp_path") / "db"
        self.server = None if self.kind == "sqlite" else request.getfixturevalue(self.kind)
        self.table = f"{self.name}.t" if self.kind == "mariadb" else self.name
        if self.kind == "mariadb":
            self.query(f"CREATE DATABASE {self.name}")
        self.query(f"CREATE TABLE {self.table} (n INT PRIMARY KEY)")
        connect = connect.replace("NAME", self.name).replace("FILE", str(self.file))
        connect = connect.replace("PORT", str(self.server and self.server.port))
        self.functions = f"""
            function patient($db) {{ $db->busyTimeout(60000); return $db; }}
            function connect() {{ return {connect}; }}
            function run($db, $sql) {{ {run}; }}
            function add($db, $n) {{ run($db, "INSERT INTO {self.table} VALUES ($n)"); }}
            function shared() {{ static $db; return $db ??= connect(); }}
        """
        self.ini = {"extension": ["pgsql"]} if client.startswith("pgsql") else {}

    def query(self, sql):
        if self.server:
            return self.server.query(sql)
        with closing(sqlite3.connect(self.file, timeout=5, isolation_level=None)) as database:
            return database.execute(sql).fetchall()

    def numbers(self):
        return [int(row[0]) for row in self.query(f"SELECT n FROM {self.table} ORDER BY n")]

    def assert_free(self, number):
        """This fails if a transaction that has added the number is open or was committed."""
        limit = {"mariadb": "SET innodb_lock_wait_timeout = 5;", "postgres": "SET lock_timeout = '5s';"}
        self.query(f"{limit.get(self.kind, '')} INSERT INTO {self.table} VALUES ({number})")


@pytest.fixture
def database(request):
    return Database(request, request.param)


@pytest.fixture
def start(app, database):
    def start(code, boot="", **options):
        return app(code, boot=database.functions + boot, ini=database.ini, **options)

    return start


def using(*clients):
    return pytest.mark.parametrize("database", clients, indirect=True)


@using(*CLIENTS)
def test_a_transaction_is_rolled_back_when_its_request_ends(start, database, mode, no_leak_check):
    cases = "".join(f"case {n}: {code} break;" for n, code in enumerate(ENDINGS.values()))
    daemon = start(f"run(shared(), 'BEGIN'); add(shared(), $_GET['n']); switch ($_GET['n']) {{ {cases} }}")
    for n in range(len(ENDINGS)):
        assert daemon.get(f"/?n={n}").status == [200, 200, 500, 504, 500][n]
        database.assert_free(n)


@using("pdo mysql", "pgsql")
@pytest.mark.parametrize("kind", ["async", "executor", "deferred"])
def test_a_transaction_is_rolled_back_when_its_task_ends(start, database, kind):
    run = {
        "async": "oxphp_async_await(oxphp_async($task), $_GET['n'] == 2 ? 0.5 : 0)",
        "executor": f"$f = {TASKS}->submit($task); try {{ $f->get(0.5); }} finally {{ $f->cancel(true); }}",
        "deferred": "Troupe\\Concurrent\\Executors::newDeferredExecutor()->submit($task)->get()",
    }[kind]
    daemon = start(
        f"""
        $n = $_GET['n'];
        $task = function () use ($n) {{
            run(shared(), 'BEGIN');
            add(shared(), $n);
            mark("added $n");
            match ($n) {{ '0' => null, '1' => throw new Exception(), '2' => oxphp_sleep(1000) }};
        }};
        try {{ {run}; }} catch (Exception) {{}}
        gate("ended $n");
        """,
        settings={"async.workers": 1},
    )
    for n in range(2 if kind == "deferred" else 3):
        waiting = daemon.begin(f"/?n={n}")
        daemon.reached(f"added {n}")
        daemon.reached(f"ended {n}")
        database.assert_free(n)
        daemon.open(f"ended {n}")
        assert waiting.response().status == 200


OVERLAP = """
    $db = %s;
    if (isset($_GET['second'])) {
        mark('second');
        return add($db, %d);
    }
    run($db, 'BEGIN');
    add($db, 1);
    gate('first');
    run($db, 'ROLLBACK');
"""


def overlap(daemon):
    first = daemon.begin()
    daemon.reached("first")
    second = daemon.begin("/?second")
    daemon.reached("second")
    daemon.open("first")
    assert [first.response().status, second.response().status] == [200, 200]


@using(*PLAIN)
@pytest.mark.parametrize("hooks", ["", "all"])
def test_a_request_does_not_join_the_transaction_of_another(start, database, hooks):
    overlap(start(OVERLAP % ("shared()", 2), settings={"php.hooks": hooks} if hooks else {}))
    assert database.numbers() == [2]


@using(*PLAIN)
def test_a_request_can_wait_for_the_locks_of_another_on_its_thread_without_hooks(start, database):
    overlap(start(OVERLAP % ("connect()", 1)))
    assert database.numbers() == [1]


@using("pgsql")
def test_each_request_has_its_own_pgsql_link_and_default_link(start, database):
    daemon = start(
        f"""
        $same = connect() === connect();
        if (isset($_GET['second'])) {{
            @pg_query('INSERT INTO {database.table} VALUES (2)');
            pg_close(connect());
            return mark('second');
        }}
        @pg_query('BEGIN');
        gate('first');
        @pg_query('INSERT INTO {database.table} VALUES (1)');
        $same or throw new Exception();
        """
    )
    overlap(daemon)
    assert database.numbers() == [2]


@using("mysqli")
def test_closing_a_statement_does_not_end_its_transaction(start, database, mode):
    daemon = start(
        """
        $db = connect();
        $db->begin_transaction();
        $statement = $db->prepare('INSERT INTO t VALUES (1)');
        $statement->execute();
        $statement->close();
        add($db, 2);
        $db->commit();
        """
    )
    assert (daemon.get().status, database.numbers()) == (200, [1, 2])


@using("mysqli", "pdo mysql")
def test_a_request_that_dies_with_autocommit_off_does_not_lose_the_writes_of_the_next(start, database):
    daemon = start(
        """
        $_GET['n'] == 1 && run(shared(), 'SET autocommit = 0');
        add(shared(), $_GET['n']);
        """
    )
    assert [daemon.get(f"/?n={n}").status for n in (1, 2)] == [200, 200]
    assert database.numbers() == [2]


@using("mysqli")
def test_an_unread_result_does_not_fail_another_request(start, database):
    overlap(
        start(
            """
            if ($_GET) return [mark('second'), add(shared(), 2)];
            $unread = shared()->query('SELECT 1', MYSQLI_USE_RESULT);
            gate('first');
            $unread->free();
            """
        )
    )
    assert database.numbers() == [2]


@using("pdo mysql", "mysqli")
def test_a_cancellation_during_a_quick_query_leaves_the_connection_usable(start, database):
    daemon = start(
        f"""
        $db = shared();
        $task = {TASKS}->submit(fn () => run($db, 'DO SLEEP(0.02)'));
        oxphp_usleep(1);
        $task->cancel(true);
        add($db, 1);
        """
    )
    assert (daemon.get().status, database.numbers()) == (200, [1])


@using("mysqli persistent")
@pytest.mark.parametrize("ending", ["$db->close();", "$db = null;"])
def test_a_persistent_link_takes_no_transaction_into_its_pool(start, database, ending):
    daemon = start(f"$db = connect(); run($db, 'BEGIN'); add($db, 1); {ending} gate('closed');")
    daemon.begin()
    daemon.reached("closed")
    database.assert_free(1)


@using("pdo mysql")
def test_a_destructor_can_commit_at_the_end_of_a_classic_request(start, database):
    daemon = start(
        f"""
        $GLOBALS['unit'] = new class (connect()) {{
            function __construct(public $db) {{ $db->beginTransaction(); add($db, 1); }}
            function __destruct() {{ $this->db->commit(); mark('committed'); }}
        }};
        {TASKS}->execute('oxphp_usleep', 1);
        """,
        mode="classic",
    )
    daemon.get()
    daemon.reached("committed")
    assert database.numbers() == [1]


@using("pdo mysql")
def test_a_task_does_not_wait_for_a_transaction_that_its_request_has_left(start, database, mode):
    daemon = start(
        f"""
        run(shared(), 'BEGIN');
        add(shared(), 1);
        {TASKS}->execute(function () {{ add(shared(), 2); mark('added'); }});
        """
    )
    daemon.get()
    daemon.reached("added")
    assert database.numbers() == [2]


@using("pdo mysql")
def test_a_transaction_that_boot_leaves_open_is_rolled_back(start, database):
    daemon = start("", boot="run(shared(), 'BEGIN'); add(shared(), 1);")
    assert daemon.get().status == 200
    database.assert_free(1)


@using("pdo mysql")
@pytest.mark.parametrize("use", ["$pool->with($work);", "$held = $pool->acquire(); $work($held->get()); $held = null;"])
def test_a_pooled_connection_is_clean_and_free_once_it_is_back(start, database, use):
    daemon = start(
        f"""
        global $pool;
        $work = function ($db) {{
            $_GET['n'] == 1 && run($db, 'BEGIN');
            add($db, $_GET['n']);
        }};
        {use}
        $_GET['n'] == 1 && gate('returned');
        """,
        boot="$pool = new OxPHP\\Shared\\Pool(static fn () => connect(), maxSize: 1);",
        settings={"php.hooks": "all"},
    )
    daemon.begin("/?n=1")
    daemon.reached("returned")
    assert (daemon.get("/?n=2").status, database.numbers()) == (200, [2])


@using("pdo mysql")
@pytest.mark.parametrize("hooks", ["", "all"])
def test_taking_two_connections_in_opposite_order_throws_at_once(start, database, hooks):
    daemon = start(
        """
        [$first, $second] = $_GET['n'] == 1 ? $GLOBALS['both'] : array_reverse($GLOBALS['both']);
        $first->beginTransaction();
        gate("has $_GET[n]");
        try {
            echo $second->query("SELECT 'done'")->fetchColumn();
        } catch (PDOException $refusal) {
            echo strtok($refusal->getMessage(), ':');
        }
        """,
        boot="$both = [connect(), connect()];",
        settings={"php.hooks": hooks} if hooks else {},
    )
    both = [daemon.begin(f"/?n={n}") for n in (1, 2)]
    for step in (daemon.reached, daemon.open):
        for n in (1, 2):
            step(f"has {n}")
    assert sorted(each.response().text for each in both) == ["Deadlock", "done"]


@using("pdo pgsql", "pgsql")
@pytest.mark.parametrize("hooks", ["", "all"])
def test_postgresql_is_told_to_cancel_and_the_connection_lasts(start, database, hooks):
    daemon = start(
        f"""
        $stalled = oxphp_async(fn () => run(shared(), 'SELECT pg_sleep(600) AS {database.name}'));
        gate('sent');
        try {{ oxphp_async_await($stalled, 0.001); }} catch (Exception) {{}}
        gate('cancelled');
        oxphp_async_await(oxphp_async(fn () => add(shared(), 1)));
        """,
        settings={"async.workers": 1} | ({"php.hooks": hooks} if hooks else {}),
    )
    running = f"SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND query LIKE '%{database.name}'"
    waiting = daemon.begin()
    wait_until(lambda: database.query(running), "the statement")
    daemon.open("sent")
    wait_until(lambda: not database.query(running), "its cancellation")
    daemon.open("cancelled")
    assert (waiting.response().status, database.numbers()) == (200, [1])


REDIS_BEGINNINGS = {
    "multi": "$db->multi()->rPush($key, 1);",
    "pipeline": "$db->pipeline()->rPush($key, 1);",
    "raw": "$db->rawCommand('MULTI'); $db->rawCommand('RPUSH', $key, 1);",
    "watch": "$db->watch($key); $db->pipeline()->ping()->exec();",
}


@pytest.mark.parametrize("beginning", REDIS_BEGINNINGS)
def test_the_next_request_meets_nothing_of_a_redis_transaction(app, mode, redis, beginning):
    key = uuid.uuid4().hex
    daemon = app(
        f"""
        static $db;
        $db ??= new Redis(['host' => '127.0.0.1', 'port' => {redis.port}, 'persistent' => true]);
        $key = '{key}';
        if (!$_GET) {{ {REDIS_BEGINNINGS[beginning]} return; }}
        echo json_encode($db->multi()->rPush($key, 3)->exec());
        """
    )
    assert daemon.get().status == 200
    redis.command("RPUSH", key, "2")
    assert daemon.get("/?next").text == "[2]"


LARAVEL_TASKS = r"""<?php
use Illuminate\Support\Facades\DB;

require_once getenv('GATES_PHP');

function add(int $n): void { DB::table('t')->insert(['n' => $n]); }

// It keeps its Connection, as a cache or a queue does.
function kept(): object { static $db; return $db ??= DB::connection(); }

$tasks = [
    'first' => static function () {
        DB::beginTransaction();
        kept()->afterCommit(fn () => mark('wrongly committed'));
        add(1);
        gate('first');
        kept()->rollBack();
    },
    'second' => static function () {
        $level = kept()->transactionLevel();
        DB::transaction(function () {
            add(2);
            oxphp_async_await(oxphp_async(static fn () => add(3)));
            DB::afterCommit(fn () => mark('committed'));
        });
        return $level;
    },
    'leave' => static function () {
        DB::beginTransaction();
        add(4);
    },
    'last' => static fn () => DB::transaction(fn () => [add(5), DB::transactionLevel()][1]),
];
echo oxphp_async_await(oxphp_async($tasks[$_GET['task']]));
"""


@using("pdo mysql")
@pytest.mark.parametrize(("hooks", "generation"), [("", apps.NEWEST), *(("all", each) for each in apps.GENERATIONS)], ids=str)
def test_laravel_tasks_on_one_thread_have_their_own_transactions(serve, tmp_path, database, hooks, generation):
    root = apps.copy_laravel(tmp_path, generation)
    (root / "index.php").write_text(LARAVEL_TASKS)
    config = tmp_path / "config" / "database.php"
    config.rename(tmp_path / "sqlite.php")
    config.write_text(
        f"""<?php
        $config = require base_path('sqlite.php');
        $config['connections']['main'] = [
            'driver' => 'mysql', 'host' => '127.0.0.1', 'port' => {database.server.port},
            'database' => '{database.name}', 'username' => 'root', 'password' => ''];
        return $config;"""
    )
    settings = {"http.document_root": str(root), "php.workers": 2, "async.workers": 1}
    settings |= {"async.bootstrap": str(tmp_path / "tasks.php")} | ({"php.hooks": hooks} if hooks else {})
    daemon = serve(settings=settings, ini=generation.ini, env=apps.ENV)

    first = daemon.begin("/index.php?task=first")
    daemon.reached("first")
    assert daemon.get("/index.php?task=second").text == "0"
    daemon.open("first")
    assert first.response().status == daemon.get("/index.php?task=leave").status == 200
    assert daemon.get("/index.php?task=last").text == "1"
    assert database.numbers() == [2, 3, 5]
    assert (daemon.has_reached("committed"), daemon.has_reached("wrongly committed")) == (True, False)


def test_each_laravel_task_has_its_own_connection_past_a_pooler(serve, tmp_path, postgres):
    root = apps.copy_laravel(tmp_path, apps.NEWEST)
    (root / "index.php").write_text(
        f"""<?php
        echo json_encode(oxphp_async_await(oxphp_async(static function () {{
            config(['database.connections.pooled' => [
                'driver' => 'pgsql', 'host' => '127.0.0.1', 'port' => {postgres.port}, 'username' => 'postgres',
                'database' => 'template1', 'pooled' => true, 'direct' => ['database' => 'postgres']]]);
            $ask = fn () => array_map(
                fn ($name) => (array) app('db')->connection($name)->selectOne('SELECT current_database() AS name, pg_backend_pid() id'),
                ['pooled', 'pooled::direct'],
            );
            $own = $ask();
            ($other = new Fiber($ask))->start();
            return [...$own, ...$other->getReturn()];
        }})));"""
    )
    settings = {"http.document_root": str(root), "async.workers": 1, "async.bootstrap": str(tmp_path / "tasks.php")}
    found = serve(settings=settings, ini=apps.NEWEST.ini, env=apps.ENV).get("/index.php").json()
    assert [each["name"] for each in found] == ["template1", "postgres"] * 2
    assert len({each["id"] for each in found}) == 4
