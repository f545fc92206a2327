"""PDO PostgreSQL under the `streams` hook. Each daemon has one worker thread, so whatever overlaps
has suspended. A query is held back by an advisory lock that the test owns."""

import socket
import subprocess

import pytest
from harness.postgres import PROGRAMS
from harness.program import wait_until

HELPERS = r"""
function connect(array $options = []) { return PDO::connect(getenv('DSN'), 'postgres', null, $options); }
const HELD = 'pg_advisory_xact_lock_shared(1)';
"""


class Lock:
    def __init__(self, postgres):
        self.postgres = postgres
        command = [PROGRAMS / "psql", "-XqAt", "-h127.0.0.1", f"-p{postgres.port}", "-Upostgres"]
        self.owner = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        print("SELECT pg_advisory_lock(1);", file=self.owner.stdin, flush=True)
        self.owner.stdout.readline()

    def awaited_by(self, count):
        waiting = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
        wait_until(lambda: self.postgres.query(waiting) == [[str(count)]], f"{count} waiting queries")

    def release(self):
        if self.owner.returncode is None:
            self.owner.communicate()


@pytest.fixture
def lock(postgres):
    held = Lock(postgres)
    yield held
    held.release()


@pytest.fixture
def hooked(app, postgres):
    postgres.query("DROP TABLE IF EXISTS notes; CREATE TABLE notes (body text)")

    def start(code, boot="", hooks="streams", **options):
        dsn = f"pgsql:host=localhost;port={postgres.port}"
        return app(code, boot=HELPERS + boot, env={"DSN": dsn, "RUNTIME_HOOKS": hooks}, **options)

    return start


def test_a_hundred_requests_wait_at_once(hooked, lock):
    daemon = hooked(
        """
        $statement = connect()->prepare('SELECT ?::int, ' . HELD);
        $statement->execute([$_GET['n']]);
        echo $statement->fetchColumn();
        """
    )
    waiting = [daemon.begin(f"/?n={n}") for n in range(100)]
    lock.awaited_by(100)
    lock.release()
    assert [each.response().text for each in waiting] == [str(n) for n in range(100)]


@pytest.mark.parametrize(
    "call",
    [
        "pg_query($db, $sql)",
        "pg_query_params($db, $sql, [])",
        "pg_prepare($db, 'a', $sql) ? pg_execute($db, 'a', []) : null",
        "pg_send_query($db, $sql) ? pg_get_result($db) : null",
    ],
)
def test_the_pgsql_extension_suspends_too(hooked, lock, postgres, call):
    daemon = hooked(
        f"""
        $db = pg_connect('host=localhost user=postgres port={postgres.port}');
        $sql = "SELECT $_GET[n], " . HELD;
        echo pg_fetch_result({call}, 0, 0);
        """,
        ini={"extension": ["pgsql"]},
    )
    waiting = [daemon.begin(f"/?n={n}") for n in range(5)]
    lock.awaited_by(5)
    lock.release()
    assert [each.response().text for each in waiting] == [str(n) for n in range(5)]


CALLS = {
    "exec": ("echo $db->exec('INSERT INTO notes SELECT ' . HELD);", "1"),
    "emulated": (
        "$db->setAttribute(PDO::ATTR_EMULATE_PREPARES, true); echo $db->query('SELECT 7, ' . HELD)->fetchColumn();",
        "7",
    ),
    "unnamed": (
        "$db->setAttribute($db::ATTR_DISABLE_PREPARES, true); echo $db->query('SELECT 7, ' . HELD)->fetchColumn();",
        "7",
    ),
    "commit": (
        "$db->beginTransaction(); $db->exec(trap('DEFERRABLE INITIALLY DEFERRED'));"
        "$db->exec('INSERT INTO notes VALUES (1)'); echo $db->commit();",
        "1",
    ),
    "copy in": (
        "$db->exec(trap('')); $db->copyFromArray('notes', array_fill(0, 2000, str_repeat('x', 9000)));"
        "echo count($db->copyToArray('notes'));",
        "2000",
    ),
    "copy out": (
        "echo count($db->copyToArray('(SELECT n, CASE n WHEN 9000 THEN ' . HELD . '::text END"
        " FROM generate_series(1, 9000) n)'));",
        "9000",
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_each_kind_of_call_suspends(hooked, lock, call):
    code, expected = CALLS[call]
    daemon = hooked(
        f"if (isset($_GET['ping'])) return print('pong'); $db = connect(); {code}",
        """
        function trap($when) {
            return 'CREATE OR REPLACE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM '
                . HELD . '; RETURN NEW; END $$; CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON notes '
                . "$when FOR EACH ROW EXECUTE FUNCTION hold()";
        }
        """,
    )
    waiting = daemon.begin("/")
    lock.awaited_by(1)
    assert daemon.get("/?ping").text == "pong"
    lock.release()
    assert waiting.response().text == expected


def test_a_listener_gets_the_notification_of_another_request(hooked):
    daemon = hooked(
        """
        $db = connect();
        if (isset($_GET['tell'])) return $db->exec("NOTIFY news, 'hello'");
        $db->exec('LISTEN news');
        var_export($db->getNotify(PDO::FETCH_ASSOC, 10));
        mark('listening');
        echo ' ', $db->getNotify(PDO::FETCH_ASSOC, 60000)['payload'];
        """
    )
    listener = daemon.begin("/")
    daemon.reached("listening")
    daemon.get("/?tell")
    assert listener.response().text == "false hello"


def test_large_objects_and_notice_callbacks_work(hooked):
    daemon = hooked(
        """
        $db = connect();
        $db->setNoticeCallback(fn () => print(connect()->query("SELECT 'noticed '")->fetchColumn()));
        $db->exec("DO $$ BEGIN RAISE NOTICE 'x'; END $$");
        $db->beginTransaction();
        fwrite($stream = $db->lobOpen($db->lobCreate(), 'w+'), 'large');
        rewind($stream);
        echo fread($stream, 10);
        """
    )
    assert daemon.get("/").text == "noticed large"


def test_connecting_suspends_and_a_time_limit_ends_it(hooked):
    daemon = hooked(
        """
        if (!$_GET) return print('pong');
        new PDO("pgsql:host=127.0.0.1;port=$_GET[port]");
        """,
        settings={"php.request_timeout": "1s"},
    )
    with socket.create_server(("127.0.0.1", 0)) as silent:
        waiting = daemon.begin(f"/?port={silent.getsockname()[1]}")
        with silent.accept()[0]:
            assert daemon.get("/").text == "pong"
            assert waiting.response().status == 504


def test_errors_and_timeouts_are_native(hooked):
    code = """
        foreach ([
            fn () => connect()->query('SELECT nothing'),
            fn () => connect()->exec('SET statement_timeout = 20; SELECT pg_sleep(60)'),
            fn () => connect()->exec('SELECT pg_terminate_backend(pg_backend_pid())'),
            fn () => new PDO(getenv('DSN'), 'nobody'),
            fn () => new PDO("pgsql:host=127.0.0.1;port=$_GET[port]", options: [PDO::ATTR_TIMEOUT => 2]),
        ] as $call) {
            try { $call(); } catch (PDOException $failure) { $seen[] = $failure->errorInfo; }
        }
        echo json_encode($seen);
        """
    with socket.create_server(("127.0.0.1", 0)) as silent:
        path = f"/?port={silent.getsockname()[1]}"
        both = [hooked(code, hooks=hooks).begin(path) for hooks in ("sleep", "streams")]
        native, suspended = [each.response().json() for each in both]
    assert suspended == native
    assert [error[0] for error in native] == ["42703", "57014", "HY000", "08006", "08006"]
    assert native[-1][2].endswith("timeout expired")


@pytest.mark.parametrize("persistent", [True, False])
def test_a_time_limit_cancels_the_statement_and_rolls_back(hooked, lock, postgres, persistent):
    daemon = hooked(
        f"""
        $db = {"connect([PDO::ATTR_PERSISTENT => true])" if persistent else "$GLOBALS['kept']"};
        try {{
            if ($_GET) $db->exec("BEGIN; INSERT INTO notes VALUES ('lost'); SELECT " . HELD);
            echo $db->query("SELECT 'fresh'")->fetchColumn();
        }} catch (PDOException $failure) {{
            echo $failure->errorInfo[2];
        }}
        """,
        "$kept = connect();",
        settings={"php.request_timeout": "1s"},
    )
    assert daemon.get("/?held").status == 504
    lock.release()
    assert daemon.get("/").text == "fresh"
    assert postgres.query("BEGIN; LOCK notes; SELECT * FROM notes; COMMIT") == []


def test_a_cancellation_ends_the_wait(hooked, lock, engine):
    daemon = hooked(
        r"""
        $task = oxphp_async(function () {
            try {
                connect()->query('SELECT ' . HELD);
            } catch (Exception $failure) {
                mark($failure->getMessage());
            }
        });
        gate('sent');
        oxphp_async_await($task, 0.001);
        """,
        settings={"async.workers": 1},
    )
    daemon.begin("/")
    lock.awaited_by(1)
    daemon.open("sent")
    daemon.reached("Async task cancelled")


@pytest.mark.parametrize("call", ["exec(\"INSERT INTO notes VALUES ('second')\")", "pgsqlCopyFromArray('notes', ['second'])"])
def test_a_request_never_joins_the_transaction_of_another(hooked, lock, postgres, call):
    daemon = hooked(
        """
        global $kept;
        mark($_GET['who']);
        if ($_GET['who'] === 'second') return print($kept->%s);
        $kept->beginTransaction();
        $kept->exec("INSERT INTO notes VALUES ('first'); SELECT " . HELD);
        oxphp_usleep(1000);
        echo $kept->rollBack();
        """
        % call,
        "$kept = new PDO(getenv('DSN'), 'postgres');",
    )
    first = daemon.begin("/?who=first")
    lock.awaited_by(1)
    second = daemon.begin("/?who=second")
    daemon.reached("second")
    lock.release()
    assert [first.response().text, second.response().text] == ["1", "1"]
    assert postgres.query("SELECT * FROM notes") == [["second"]]


def test_executor_tasks_share_a_connection_and_get_their_own_replies(hooked, postgres, mode):
    daemon = hooked(
        r"""
        $db = connect();
        $work = function ($n) use ($db) {
            $db->beginTransaction();
            $db->prepare('INSERT INTO notes VALUES (?)')->execute([$n]);
            $n % 2 ? $db->commit() : $db->rollBack();
            return $db->query("SELECT $n")->fetchColumn();
        };
        $calls = array_map(fn ($n) => Troupe\Concurrent\Executors::common()->submit($work, $n), range(0, 9));
        foreach ($calls as $call) echo $call->get();
        """
    )
    assert daemon.get("/").text == "0123456789"
    assert postgres.query("SELECT * FROM notes ORDER BY 1") == [[n] for n in "13579"]


def test_freeing_a_statement_does_not_take_the_reply_of_another_request(hooked, lock):
    daemon = hooked(
        """
        global $kept, $statement;
        if (!$_GET) return print($kept->query("SELECT 'mine', " . HELD)->fetchColumn());
        mark('freeing');
        $statement = null;
        """,
        "$kept = connect(); $statement = $kept->query('SELECT 1');",
    )
    first = daemon.begin("/")
    lock.awaited_by(1)
    second = daemon.begin("/?free")
    daemon.reached("freeing")
    lock.release()
    assert [first.response().text, second.response().status] == ["mine", 200]
