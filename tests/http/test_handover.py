"""Shared entries cross a renewal whole, and the two servers see one state while they overlap."""

import json
import os
import signal

import pytest

USES = r"use OxPHP\Shared\{Atomic, Channel, Counter, Flag, Map, Mutex, Once, Pool, Registry};"


@pytest.fixture
def site(app):
    """Runs the body of each request, as PHP. Once `boot.php` exists, a worker's boot runs that."""

    def start(**options):
        code = f"echo json_encode(eval('{USES}' . file_get_contents('php://input')));"
        boot = "is_file(__DIR__ . '/boot.php') && require __DIR__ . '/boot.php';"
        daemon = app(code, boot=boot, **options)
        daemon.run = lambda php: daemon.post("/", php).json()
        daemon.set_boot = lambda php: daemon.write("boot.php", f"<?php {USES} {php}")
        return daemon

    return start


def named(kind, key, arguments=""):
    return f"Registry::{kind.lower()}('{key}', fn () => new {kind}({arguments}))"


def total(daemon, metric):
    return sum(value for name, value in daemon.metrics().items() if metric in name)


def renew(daemon):
    assert daemon.run_reload() == (0, "")


def test_every_type_crosses_whole(site, mode):
    daemon = site()
    names = f"""
        $counter = {named("Counter", "counter", "5")}; $atomic = {named("Atomic", "atomic", "-6")};
        $flag = {named("Flag", "flag", "true")}; $mutex = {named("Mutex", "mutex", "['a' => 1.5]")};
        $once = {named("Once", "once")}; $empty = {named("Once", "empty")};
        $poisoned = {named("Once", "poisoned", "Once" + chr(92) + "FailureMode::Poison")};
        $map = {named("Map", "map", "4")}; $channel = {named("Channel", "channel", "3")};
        $closed = {named("Channel", "closed", "1")};
    """
    ids = daemon.run(
        names
        + """
        $once->trySet('set');
        try { $poisoned->getOrInit(fn () => throw new Exception('bad', 9)); } catch (Exception) {}
        $inner = new Map();
        $inner->set('own', new Counter(7));
        $inner->set('named', $counter);
        $map->setMany([1 => 'int', 'inner' => [$inner]]);
        $map->set('1', "\\0text", 3600000);
        $channel->sendMany(['first', $inner], 1000);
        $closed->send('last');
        $closed->close();
        return [$mutex->id(), $channel->id(), $once->id()];
        """
    )
    for _ in range(2):
        renew(daemon)
    daemon.server()
    assert daemon.run(
        names
        + """
        try { $poisoned->get(); } catch (Exception $poison) {}
        $inner = $map->get('inner')[0];
        return [
            [$mutex->id(), $channel->id(), $once->id()], Registry::keys(),
            $counter->get(), $atomic->load(), $flag->load(), $mutex->withLock(fn ($value) => $value),
            $once->get(), $empty->getOrInit(fn () => 'later'), $poison->getMessage(), $poison->getCode(),
            $map->get(1), $map->get('1'), $map->maxEntries(), $inner->get('own')->get(), $inner->get('named') == $counter,
            $channel->recv()->value(), $channel->recv()->value() == $inner, $channel->sendMany([1, 2, 3, 4], 1),
            $closed->recv()->value(), $closed->isClosed(),
        ];
        """
    ) == [
        ids, ["atomic", "channel", "closed", "counter", "empty", "flag", "map", "mutex", "once", "poisoned"],
        5, -6, True, {"a": 1.5}, "set", "later", "Once is poisoned by Exception: bad", 9,
        "int", "\0text", 4, 7, True, "first", True, 3, "last", True,
    ]  # fmt: skip
    assert " error " not in daemon.log()


def test_keys_expire_and_unused_entries_end_after_they_have_crossed(site):
    daemon = site()
    daemon.run(f"{named('Map', 'map')}->set('soon', new Counter(), 1000);")
    renew(daemon)
    daemon.wait_for_metric('oxphp_shared_objects_total{type="Counter"}', 0)


def test_lower_limits_lose_nothing(site):
    daemon = site()
    daemon.run(f"foreach (range(1, 20) as $n) {named('Map', 'map')}->set($n, new Counter($n));")
    tree = json.loads(daemon.config.read_text())
    daemon.config.write_text(json.dumps(tree | {"shared": {"max_entries": 5}}))
    renew(daemon)
    assert daemon.run(f"return {named('Map', 'map')}->get(20)->get();") == 20
    assert "shared.max_entries" in daemon.run("try { new Counter(); } catch (Exception $e) { return $e->getMessage(); }")


def test_a_large_map_crosses_while_it_is_written(site):
    daemon = site(settings={"php.workers": 2, "php.max_fibers": 1})
    start = f"$map = {named('Map', 'map')}; $stop = {named('Flag', 'stop')};"
    daemon.run(start + "for ($n = 0; $n < 100000; ++$n) $map->set($n, 0);")
    writer = daemon.begin(
        body=start
        + """
        mt_srand(1);
        $model = array_fill(0, 100000, 0);
        for (mark('writing'); !$stop->load();) {
            $key = mt_rand(0, 110000);
            if ($map->get($key) !== ($model[$key] ?? null)) return "stale at $key";
            if (mt_rand(0, 9)) $map->set($key, $model[$key] = mt_rand()); else { $map->remove($key); unset($model[$key]); }
        }
        return [count($model), array_sum($model)];
        """
    )
    daemon.reached("writing")
    renew(daemon)
    daemon.run(start + "$stop->store(true);")
    model = writer.response().json()
    assert daemon.run(start + "$sum = 0; $map->forEach(function ($k, $v) use (&$sum) { $sum += $v; }); return [$map->count(), $sum];") == model


def test_a_held_mutex_stays_held_and_its_waiters_keep_their_order(site):
    daemon = site()
    mutex = named("Mutex", "m", "''")
    append = lambda word, work="": daemon.begin(body=f"{mutex}->withLock(function (&$text) {{ {work} $text .= '{word}'; }});")
    clients = [append("a", "gate('held');")]
    daemon.reached("held")
    for count, word in enumerate("bcde", 1):
        clients.append(append(word))
        daemon.wait_until(lambda: total(daemon, "mutex_waiters") == count, "it to wait")
        if word in "cd":
            renew(daemon)
    daemon.open("held")
    assert [each.response().status for each in clients] == [200] * 5
    assert daemon.run(f"return {mutex}->withLock(fn ($text) => $text);") == "abcde"


def test_batches_that_are_half_done_go_on(site):
    daemon = site()
    full, empty = named("Channel", "full", "2"), named("Channel", "empty", "2")
    sender = daemon.begin(body=f"return {full}->sendMany([1, 2, 3, 4], 600000);")
    receiver = daemon.begin(body=f"return {empty}->recvMany(3, 600000);")
    daemon.wait_until(lambda: total(daemon, "_blocked") == 2, "both to wait")
    daemon.run(f"{empty}->send('a');")
    renew(daemon)
    assert daemon.run(f"{empty}->sendMany(['b', 'c'], 600000); return {full}->recvMany(4, 600000);") == [1, 2, 3, 4]
    assert (sender.response().json(), receiver.response().json()) == (4, ["a", "b", "c"])


def test_an_old_request_s_waits_time_out_and_its_new_entries_outlive_it(site, mode):
    daemon = site()
    channel = named("Channel", "c", "1")
    old = daemon.begin(
        body=f"""
        $channel = {channel};
        gate('old');
        $timed_out = $channel->recvTimeout(1)->status()->name;
        $channel->send($reply = new Channel(1));
        $reply->send({named("Counter", "late", "3")});
        return $timed_out;
        """
    )
    daemon.reached("old")
    renew(daemon)
    daemon.open("old")
    assert old.response().json() == "Timeout"
    daemon.server()
    assert daemon.run(f"return {channel}->recv()->value()->recv()->value() == {named('Counter', 'late')};") is True


def test_a_factory_that_is_running_runs_only_once(site, mode):
    daemon = site()
    old = daemon.begin(body="return Registry::counter('c', function () { gate('factory'); return new Counter(10); })->add();")
    daemon.reached("factory")
    renew(daemon)
    new = daemon.begin(body=f"mark('asking'); return {named('Counter', 'c')}->add();")
    daemon.reached("asking")
    daemon.open("factory")
    assert sorted([old.response().json(), new.response().json()]) == [11, 12]


def test_a_successor_shares_the_state_as_it_boots_and_its_consumers_outlive_the_old_server(site):
    daemon = site(settings={"async.workers": 1})
    jobs, done = named("Channel", "jobs", "9"), named("Counter", "done")
    daemon.set_boot(
        f"""
        [$jobs, $done] = [{jobs}, {done}];
        oxphp_async(function () use ($jobs, $done) {{ while (($job = $jobs->recv())->isOk()) $done->add($job->value()); }});
        gate('boot');
        """
    )
    daemon.process.send_signal(signal.SIGHUP)
    daemon.reached("boot")
    daemon.run(f"{jobs}->send(1);")
    daemon.wait_until(lambda: daemon.run(f"return {done}->get();") == 1, "the successor to consume it")
    daemon.open("boot")
    daemon.wait_for_log("reloaded")
    daemon.server()
    daemon.run(f"{jobs}->send(2);")
    daemon.wait_until(lambda: daemon.run(f"return {done}->get();") == 3, "it to go on")


@pytest.mark.parametrize("end", ["throws", "is killed"])
def test_a_successor_that_fails_loses_nothing_and_holds_nothing(site, end):
    daemon = site(settings={"async.workers": 1})
    mutex, jobs, made = named("Mutex", "m", "'kept'"), named("Channel", "jobs", "1"), named("Map", "made")
    daemon.run(f"{mutex}; {jobs};")
    daemon.set_boot(
        f"""
        {made}->set('by', new Counter(2));
        $jobs = {jobs};
        oxphp_async(fn () => $jobs->recv());
        {mutex}->withLock(fn () => Registry::flag('never', function () {{ gate('boot'); throw new Exception('no'); }}));
        """
    )
    daemon.process.send_signal(signal.SIGHUP)
    daemon.reached("boot")
    daemon.wait_until(lambda: total(daemon, "receivers_blocked") == 1, "its consumer to wait")
    if end == "throws":
        daemon.open("boot")
    else:
        os.kill(daemon.servers()[1], signal.SIGKILL)
    daemon.wait_for_log("reload failed")
    daemon.wait_until(lambda: total(daemon, "receivers_blocked") == 0, "its consumer to go")
    assert daemon.run(
        f"""{jobs}->send('item');
        return [{mutex}->withLock(fn ($v) => $v), {jobs}->recv()->value(), {made}->get('by')->get(), {named("Flag", "never")}->load()];"""
    ) == ["kept", "item", 2, False]
    daemon.server()
    assert "handed over" not in daemon.log()


def test_what_an_old_server_holds_comes_free_when_it_is_killed(site):
    daemon = site()
    mutex = named("Mutex", "m", "'kept'")
    daemon.begin(body=f"{mutex}->withLock(function (&$v) {{ $v = 'half'; gate('held'); }});")
    daemon.reached("held")
    renew(daemon)
    renew(daemon)
    os.kill(daemon.servers()[0], signal.SIGKILL)
    assert daemon.run(f"return {mutex}->withLock(fn ($v) => $v);") == "kept"


def test_an_old_request_gets_an_exception_when_the_new_server_is_killed(site):
    daemon = site()
    old = daemon.begin(body=f"$c = {named('Counter', 'c')}; gate('old'); try {{ $c->add(); }} catch (Exception $e) {{ return $e->getMessage(); }}")
    daemon.reached("old")
    renew(daemon)
    os.kill(daemon.servers()[1], signal.SIGKILL)
    daemon.wait_for_log("was killed by SIGKILL")
    daemon.open("old")
    assert old.response().json() == "Counter::add(): the server that had this Shared object has ended"


def test_a_pool_crosses_with_its_callbacks_and_makes_new_resources(site):
    daemon = site()
    make = "(function () { $made = new Counter(); return new Pool(static fn () => (object) [$made->add(), getmypid()], maxSize: 3); })()"
    use = f"$pool = {named('Once', 'o')}->getOrInit(fn () => {make}); return [$pool->stats()->maxSize(), $pool->with(fn ($r) => array_values((array) $r))];"
    assert daemon.run(use) == [3, [1, daemon.server()]]
    renew(daemon)
    assert daemon.run(use) == [3, [2, daemon.server()]]


def test_a_handle_on_an_entry_in_redis_crosses(site, redis):
    daemon = site(settings=redis.store())
    daemon.run(f"{named('Map', 'local')}->set('c', {named('Counter', 'stored.handover', '4')});")
    renew(daemon)
    assert daemon.run(f"return [{named('Map', 'local')}->get('c')->add(), {named('Counter', 'stored.handover')}->get()];") == [5, 5]


def test_a_request_goes_on_through_several_servers(site, mode):
    """With nothing else to wake the servers in between, which must not wait for their timers."""
    daemon = site()
    map = named("Map", "map")
    old = daemon.begin(
        body=f"""
        {map}->set('own', $own = new Channel(1));
        gate('first');
        {map}->remove('own');
        gate('last');
        for ($n = 0; $n < 500; ++$n) {map}->set('n', $n);
        return [$own->send(1)->status()->name, {map}->get('n')];
        """
    )
    for name in ("first", "last"):
        daemon.reached(name)
        for _ in range(1 if name == "first" else 3):
            renew(daemon)
        daemon.open(name)
    assert old.response().json() == ["Ok", 499]
