"""PDO, mysqli and phpredis overlap on connections of their own, and take turns on a shared one."""

import uuid

import pytest

HOOKS = {"php.hooks": "all"}
TASKS = "Troupe\\Concurrent\\Executors::common()"

# Each has connect(), say() whose reply comes late, begin(), add(), commit() and stall().
CLIENTS = {
    "pdo": """
        function connect() { return new PDO("mysql:host=127.0.0.1;port=PORT;dbname=NAME", 'root', '', OPTIONS); }
        function say($db, $n) {
            $statement = $db->prepare('SELECT ?, SLEEP(0.005)');
            $statement->execute([$n]);
            return $statement->fetchColumn();
        }
        function begin($db) { $db->beginTransaction(); }
        function add($db, $n) { $db->exec("INSERT INTO t VALUES ($n)"); }
        function commit($db) { $db->commit(); }
        function stall($db) { $db->query('SELECT "stale", SLEEP(3)'); }
    """,
    "mysqli": """
        function connect() { return new mysqli('127.0.0.1', 'root', '', 'NAME', PORT); }
        function say($db, $n) {
            $statement = mysqli_prepare($db, 'SELECT ?, SLEEP(0.005)');
            $statement->execute([$n]);
            return $statement->get_result()->fetch_column();
        }
        function begin($db) { $db->begin_transaction(); }
        function add($db, $n) { mysqli_query($db, "INSERT INTO t VALUES ($n)"); }
        function commit($db) { $db->commit(); }
        function stall($db) { $db->query('SELECT "stale", SLEEP(3)'); }
    """,
    "redis": """
        function connect() { $db = new Redis(); $db->connect('127.0.0.1', PORT); return $db; }
        function say($db, $n) { return $db->echo("$n"); }
        function begin($db) { $db->multi(); }
        function add($db, $n) { $db->rPush('NAME', $n); }
        function commit($db) { $db->exec(); }
        function stall($db) { $db->blPop('nothing', 3); }
    """,
}


class Database:
    def __init__(self, request, client):
        self.name = f"hooks_{uuid.uuid4().hex}"
        self.is_redis = client == "redis"
        self.server = request.getfixturevalue("redis" if self.is_redis else "mariadb")
        if not self.is_redis:
            self.server.query(f"CREATE DATABASE {self.name}; CREATE TABLE {self.name}.t (n INT)")
        self.refusal = {"redis": "RedisException", "mysqli": "mysqli_sql_exception"}.get(
            client, "PDOException"
        )
        self.functions = (
            CLIENTS[client.removeprefix("persistent ")]
            .replace("PORT", str(self.server.port))
            .replace("NAME", self.name)
            .replace("OPTIONS", f"[PDO::ATTR_PERSISTENT => {int('persistent' in client)}]")
        )
        self.shared = self.functions + "$db = connect();"

    def added(self):
        if self.is_redis:
            return self.server.command("LRANGE", self.name, "0", "-1").split()
        return [row[0] for row in self.server.query(f"SELECT n FROM {self.name}.t")]


@pytest.fixture(params=[*CLIENTS, "persistent pdo"])
def database(request):
    return Database(request, request.param)


@pytest.mark.parametrize("database", ["pdo"], indirect=True)
def test_100_queries_overlap_on_one_worker(app, database):
    # The first request holds the lock until the server has 100 queries waiting for it.
    daemon = app(
        f"""
        $db = connect();
        if (isset($_GET['hold'])) {{
            $db->query('LOCK TABLES t WRITE');
            return gate('hold');
        }}
        echo $db->query("SELECT COUNT(*) + $_GET[n] FROM t")->fetchColumn();
        """,
        boot=database.functions,
        settings=HOOKS,
    )
    daemon.begin("/?hold")
    daemon.reached("hold")
    clients = [daemon.begin(f"/?n={n}") for n in range(100)]
    waiting = f"""SELECT COUNT(*) FROM information_schema.processlist
                  WHERE db = '{database.name}' AND state LIKE 'Waiting%'"""
    daemon.wait_until(lambda: database.server.query(waiting) == [["100"]], "100 queries")
    daemon.open("hold")
    assert [each.response().text for each in clients] == [str(n) for n in range(100)]


@pytest.mark.parametrize("connection", ["$GLOBALS['db']", "connect()"])
def test_each_request_reads_its_own_replies(app, database, connection):
    code = f"$db = {connection}; echo say($db, $_GET['n']), say($db, $_GET['n']);"
    daemon = app(code, boot=database.shared, settings=HOOKS)
    answers = daemon.get_all(f"/?n={n}" for n in range(10))
    assert [each.text for each in answers] == [f"{n}{n}" for n in range(10)]


def test_a_request_takes_turns_with_its_tasks_without_hooks(app, mode, database):
    daemon = app(
        f"""
        $db = connect();
        $tasks = array_map(fn ($n) => {TASKS}->submit(fn () => say($db, $n)), range(1, 5));
        oxphp_usleep(1);
        echo say($db, 0), implode(array_map(fn ($task) => $task->get(), $tasks));
        """,
        boot=database.functions,
    )
    assert daemon.get().text == "012345"


@pytest.mark.parametrize("database", ["pdo"], indirect=True)
def test_each_task_gets_the_id_of_its_own_insert(app, database):
    daemon = app(
        f"""
        $db = connect();
        $db->exec('CREATE TABLE ids (id SERIAL)');
        $tasks = array_map(fn ($id) => {TASKS}->submit(function () use ($db, $id) {{
            $db->exec("INSERT INTO ids VALUES ($id)");
            return $db->lastInsertId();
        }}), range(1, 5));
        echo implode(array_map(fn ($task) => $task->get(), $tasks));
        """,
        boot=database.functions,
    )
    assert daemon.get().text == "12345"


def test_a_task_does_not_join_the_transaction_of_another(app, database):
    daemon = app(
        f"""
        $db = connect();
        $first = {TASKS}->submit(function () use ($db) {{
            begin($db);
            add($db, 1);
            usleep(20000);
            add($db, 2);
            commit($db);
        }});
        {TASKS}->submit(fn () => add($db, 3))->get();
        $first->get();
        """,
        boot=database.functions,
    )
    assert daemon.get().status == 200
    assert database.added() == ["1", "2", "3"]


def test_a_transaction_that_a_request_leaves_open_is_rolled_back(app, database):
    daemon = app(
        """
        global $db;
        if (isset($_GET['leave'])) {
            begin($db);
            add($db, 1);
            return gate('leave');
        }
        mark('second');
        add($db, 2);
        """,
        boot=database.shared,
        settings=HOOKS,
    )
    daemon.begin("/?leave")
    daemon.reached("leave")
    second = daemon.begin()
    daemon.reached("second")
    daemon.open("leave")
    assert second.response().status == 200
    assert database.added() == ["2"]


def test_a_wait_for_a_connection_throws_at_its_bound(app, database):
    daemon = app(
        """
        try {
            echo say($GLOBALS['db'], 7);
            gate('holding');
        } catch (Exception $error) {
            echo $error::class, ': ', $error->getMessage();
        }
        """,
        boot=database.shared,
        settings=HOOKS,
        ini={"default_socket_timeout": 1},
    )
    holder = daemon.begin()
    daemon.reached("holding")
    assert daemon.get().text.startswith(f"{database.refusal}: Timed out waiting for a connection")
    daemon.open("holding")
    assert (holder.response().text, daemon.get().text) == ("7", "7")


def test_the_reply_to_a_cancelled_query_reaches_nobody(app, database):
    daemon = app(
        f"""
        global $db;
        $task = {TASKS}->submit(fn () => stall($db));
        usleep(1);
        $task->cancel(true);
        try {{
            echo say($db, 7);
        }} catch (Exception $error) {{
            echo $error->getMessage();
        }}
        """,
        boot=database.shared,
        settings=HOOKS,
    )
    # Only phpredis connects again by itself.
    assert daemon.get().text.endswith("7" if database.is_redis else "server has gone away")


@pytest.mark.parametrize("database", ["mysqli"], indirect=True)
def test_a_statement_that_is_dropped_during_anothers_query_is_closed_later(app, database):
    daemon = app(
        f"""
        $db = connect();
        $statement = $db->prepare('SELECT 1');
        $task = {TASKS}->submit(fn () => $db->query('SELECT 5, SLEEP(0.05)')->fetch_column());
        oxphp_usleep(1);
        unset($statement);
        echo $task->get(), $db->query("SHOW STATUS LIKE 'Com_stmt_close'")->fetch_column(1);
        """,
        boot=database.functions,
    )
    assert daemon.get().text == "51"


def test_a_task_of_the_boot_script_does_not_keep_a_connection_from_requests(app, database):
    daemon = app(
        "echo say($GLOBALS['db'], 2);",
        boot=database.shared + f"{TASKS}->submit(fn () => say($db, 1))->get();",
        ini={"default_socket_timeout": 2},
    )
    assert daemon.get().text == "2"


def test_a_request_waits_for_the_sqlite_lock_of_another_on_its_thread(app, tmp_path):
    daemon = app(
        f"""
        $db = new PDO('sqlite:{tmp_path}/db');
        mark("before $_GET[n]");
        $db->exec("BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS t (n); INSERT INTO t VALUES ($_GET[n])");
        gate('commit');
        echo $db->query('SELECT group_concat(n) FROM t')->fetchColumn();
        $db->commit();
        """,
        settings=HOOKS,
    )
    first = daemon.begin("/?n=1")
    daemon.reached("commit")
    second = daemon.begin("/?n=2")
    daemon.reached("before 2")
    daemon.open("commit")
    assert [first.response().text, second.response().text] == ["1", "1,2"]
