"""The Pusher protocol: its sockets, its HTTP API, and the clients that people use with it."""

import hashlib
import hmac
import json
import shutil
import struct
import subprocess
import time
from urllib.parse import quote, urlencode

import pytest
from harness import apps
from harness.program import PATIENCE, PROJECT
from harness.redis import running_redis

APP = {"pusher.app_id": "shop", "pusher.key": "key", "pusher.secret": "secret"}
ROOM = "presence-room"
JOINED = "pusher_internal:subscription_succeeded"
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def sign(text, secret="secret"):
    return hmac.new(secret.encode(), text.encode(), "sha256").hexdigest()


class Client:
    def __init__(self, site, path="/app/key?protocol=7"):
        self.link = site.connect()
        assert self.link.request("GET", path, UPGRADE).status == 101
        self.first = self.hear()
        self.id = self.first[2].get("socket_id")

    def send_text(self, text):
        size = len(text)
        length = bytes([128 | size]) if size < 126 else struct.pack("!BH", 254, size) if size < 65536 else struct.pack("!BQ", 255, size)
        self.link.send(b"\x81" + length + bytes(4) + text.encode())

    def send(self, event, data=None, **more):
        self.send_text(json.dumps({"event": event, "data": data, **more}))

    def frame(self):
        """A message, parsed, or the code of a close."""
        kind, size = self.link.read(2)
        if size >= 126:
            size = int.from_bytes(self.link.read(2 if size == 126 else 8), "big")
        payload = self.link.read(size)
        if kind == 0x88:
            self.link.close()
            return int.from_bytes(payload[:2], "big")
        return self.frame() if kind == 0x89 else json.loads(payload)

    def hear(self):
        """The next event's name, channel and data."""
        said = self.frame()
        data = said.get("data")
        return said["event"], said.get("channel"), json.loads(data) if isinstance(data, str) else data

    def error(self):
        event, _, data = self.hear()
        assert event == "pusher:error"
        return data["code"]

    def rest(self):
        """All that comes before the answer to a ping."""
        self.send("pusher:ping", {})
        return list(iter(self.hear, ("pusher:pong", None, {})))

    def ask(self, channel, user=None, **changes):
        member = {"channel_data": json.dumps({"user_id": user, "user_info": {"name": user}})} if user else {}
        auth = "key:" + sign(":".join([self.id, channel, *member.values()]))
        self.send("pusher:subscribe", {"channel": channel, "auth": auth, **member, **changes})

    def join(self, channel, user=None):
        self.ask(channel, user)
        event, named, self.welcome = self.hear()
        assert (event, named) == (JOINED, channel)
        return self

    def refusal(self):
        code = self.error()
        assert self.hear()[0] == "pusher:subscription_error"
        return code

    def sign_in(self, user, secret="secret"):
        data = json.dumps({"id": user, "user_info": {"name": user}})
        self.send("pusher:signin", {"auth": "key:" + sign(f"{self.id}::user::{data}", secret), "user_data": data})
        return self.hear()[0] == "pusher:signin_success"


def added(user):
    return "pusher_internal:member_added", ROOM, {"user_id": user, "user_info": {"name": user}}


def removed(user):
    return "pusher_internal:member_removed", ROOM, {"user_id": user}


def signed(method, path, body=None, *, app_id="shop", secret="secret", age=0, **query):
    path = f"/apps/{app_id}/{path}"
    query = {"auth_key": "key", "auth_timestamp": int(time.time()) - age, "auth_version": "1.0"} | query
    if body is not None:
        query.setdefault("body_md5", hashlib.md5(body.encode()).hexdigest())
    text = "&".join(f"{name}={value}" for name, value in sorted(query.items()))
    query["auth_signature"] = sign(f"{method}\n{path}\n{text}", secret)
    return f"{quote(path)}?{urlencode(query)}"


def call(site, path, fields=None, **options):
    method = "GET" if fields is None else "POST"
    body = fields if fields is None or isinstance(fields, str) else json.dumps(fields)
    return site.request(method, signed(method, path, body, **options), body=body)


def ok(site, path, fields=None, **options):
    answer = call(site, path, fields, **options)
    assert answer.status == 200, answer.text
    return answer.json()


def event(channel="news", value=1, **more):
    return {"name": "said", "channel": channel, "data": json.dumps(value), **more}


def wait_for_users(site, *users):
    wanted = {"users": [{"id": each} for each in users]}
    site.wait_until(lambda: ok(site, f"channels/{ROOM}/users") == wanted, f"the members to be {users}")


def node(script, site, *arguments):
    return ["node", PROJECT / "tests/clients" / script, str(site.address[1]), *arguments]


def run(command):
    ran = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert ran.returncode == 0, ran.stderr


@pytest.fixture
def start(serve):
    return lambda settings=None: serve({"app/page.txt": "a page"}, settings=APP | (settings or {}))


@pytest.fixture
def site(start):
    return start()


# Sockets


def test_a_connection_is_greeted_or_told_why_not(site):
    assert Client(site).first[0] == "pusher:connection_established"
    assert Client(site).first[2]["activity_timeout"] == 30
    for path, code in {"other?protocol=7": 4001, "key?protocol=x": 4006, "key?protocol=4": 4007, "key": 4008}.items():
        client = Client(site, f"/app/{path}")
        assert (client.first[2]["code"], client.frame()) == (code, code)
    assert site.get("/app/page.txt").text == "a page"


@pytest.mark.parametrize("settings, other", [({}, 101), ({"pusher.origins": ["https://shop.example"]}, 403)])
def test_origins(start, settings, other):
    site = start(settings)
    for origin, status in {"https://shop.example": 101, "https://other.example": other}.items():
        assert site.connect().request("GET", "/app/key?protocol=7", UPGRADE | {"Origin": origin}).status == status


def test_a_signature_is_for_one_socket_channel_and_member(site):
    client, other = Client(site), Client(site)
    right = sign(f"{client.id}:private-a")
    wrong = [sign(f"{other.id}:private-a"), sign(f"{client.id}:private-b"), sign(f"{client.id}:private-a", "guess"), right[:-1], ""]
    for auth in [*(f"key:{each}" for each in wrong), f"other:{right}", right, None]:
        client.ask("private-a", auth=auth)
        assert client.refusal() == 4009
    for channel, user, changes in [
        (ROOM, "ann", {"channel_data": '{"user_id":"admin"}'}),
        (ROOM, None, {}),
        (ROOM, "x" * 129, {}),
        ("private-encrypted-a", None, {"auth": ""}),
        ("#server-to-user-", None, {}),
    ]:
        client.ask(channel, user, **changes)
        assert client.refusal() == 4009
    assert ok(site, "channels") == {"channels": {}}
    client.join("private-a")


def test_bad_messages_leave_the_socket_open(site):
    client = Client(site)
    deep = '{"event":"pusher:ping","data":%s}' % ("[" * 40_000 + "]" * 40_000)
    for text in ["", "{", "[]", "7", '{"event":[]}', '{"event":"other"}', '{"event":"pusher:subscribe","data":7}', deep]:
        client.send_text(text)
        assert client.error() is None
    for name in ["a b", "a:b", "#", "x" * 201]:
        client.ask(name)
        assert client.error() is None
    client.send("pusher:ping", '\\"' + "[" * 100)
    assert client.hear()[0] == "pusher:pong"
    client.send("pusher:subscribe", '{"channel":"news"}')
    assert client.hear() == (JOINED, "news", {})


def test_a_long_list_of_objects_does_not_stall_the_server(start):
    client = Client(start({"pusher.max_event_bytes": "4MiB"}))
    client.send("pusher:ping", [{}] * 500_000)
    assert client.hear()[0] == "pusher:pong"


def test_answers_keep_the_order_of_the_questions(site):
    client = Client(site)
    for _ in range(20):
        client.ask(ROOM, "ann")
        client.ask(ROOM, "ann")
        client.send("pusher:unsubscribe", {"channel": ROOM})
    assert [each[0] for each in client.rest()] == [JOINED] * 40
    assert ok(site, "channels") == {"channels": {}}


def test_limits_of_a_socket(start):
    site = start({"pusher.max_event_bytes": "1KiB"})
    client = Client(site)
    # Who it has been before takes up no room.
    for number in range(1001):
        client.join(ROOM, f"user{number}").send("pusher:unsubscribe", {"channel": ROOM})
    for number in range(400):
        client.join(f"c{number}")
    client.ask("more")
    assert client.refusal() == 4004
    ok(site, "events", event("c399"))
    assert client.hear() == ("said", "c399", 1)
    client.send("pusher:ping", "x" * 1024)
    assert client.frame() == 1009
    site.wait_until(lambda: ok(site, "channels") == {"channels": {}}, "its channels to empty")


def test_presence_counts_users_and_not_sockets(site):
    ann = Client(site).join(ROOM, "ann")
    phone, laptop = Client(site).join(ROOM, "bob"), Client(site).join(ROOM, "bob")
    everyone = {"ann": {"name": "ann"}, "bob": {"name": "bob"}}
    assert laptop.welcome == {"presence": {"ids": ["ann", "bob"], "hash": everyone, "count": 2}}
    phone.send("pusher:unsubscribe", {"channel": ROOM})
    assert phone.rest() == []
    ok(site, "events", event(ROOM))
    assert [ann.hear(), ann.hear()] == [added("bob"), ("said", ROOM, 1)]
    laptop.link.reset()
    assert ann.hear() == removed("bob")
    assert phone.rest() == []


def test_client_events(start):
    site = start({"pusher.client_events": 2})
    ann, bob = Client(site), Client(site)
    for channel in ("news", "private-encrypted-a", "private-a"):
        ann.join(channel)
        bob.join(channel)
    bob.join("private-b")
    for channel in ("news", "private-encrypted-a", "private-b"):
        ann.send("client-x", {}, channel=channel)
        assert ann.error() is None
    ann.send("client-" + "x" * 200, {}, channel="private-a")
    assert ann.error() is None
    for number in range(3):
        ann.send("client-x", [number], channel="private-a", user_id="forged")
    assert ann.error() == 4301
    ok(site, "events", event())
    assert [bob.frame(), bob.frame()] == [{"event": "client-x", "channel": "private-a", "data": [each]} for each in (0, 1)]
    assert ann.hear() == bob.hear() == ("said", "news", 1)


def test_client_events_can_be_turned_off(start):
    client = Client(start({"pusher.client_events": 0})).join("private-a")
    client.send("client-x", {}, channel="private-a")
    assert client.error() is None


def test_a_cache_channel_keeps_the_applications_last_event(site):
    name = "private-cache-a"
    first = Client(site).join(name)
    assert first.hear() == ("pusher:cache_miss", name, None)
    ok(site, "batch_events", {"batch": [event(name, 1), event(name, 2)]})
    first.send("client-x", {}, channel=name)
    first.rest()
    assert Client(site).join(name).hear() == ("said", name, 2)
    assert ok(site, f"channels/{name}", info="cache") == {"occupied": True, "cache": {"data": "2"}}


def test_the_cache_is_bounded_and_never_stale(start):
    site = start({"pusher.max_event_bytes": "8MiB"})
    ok(site, "events", event("cache-last"))
    large = "x" * 7_000_000
    ok(site, "events", {"name": "said", "data": large, "channels": [*(f"cache-{each}" for each in range(9)), "cache-last"]})
    assert Client(site).join("cache-last").hear()[0] == "pusher:cache_miss"


def test_signing_in(site):
    ann = Client(site)
    assert [ann.sign_in("ann", "guess"), ann.sign_in(""), ann.sign_in("ann"), ann.sign_in("bob")] == [False, False, True, False]
    ann.ask("#server-to-user-bob")
    assert ann.refusal() == 4009
    ann.join("#server-to-user-ann")
    assert ann.join(ROOM).welcome["presence"]["hash"] == {"ann": {"name": "ann"}}


# The HTTP API


def test_events_reach_their_channels_untouched(site):
    ann, bob = Client(site).join("a").join("b"), Client(site).join("a")
    text = '{ "z": 1.10, "a": "\\u00e9 é" }'
    assert ok(site, "events", {"name": "App\\Said", "channels": ["a", "b"], "data": text, "socket_id": bob.id}) == {}
    assert [ann.frame(), ann.frame()] == [{"event": "App\\Said", "channel": each, "data": text} for each in "ab"]
    assert ok(site, "batch_events", {"batch": [event("a", 1, socket_id=ann.id), event("b", 2)]}) == {}
    assert [ann.hear(), bob.hear()] == [("said", "b", 2), ("said", "a", 1)]


def test_questions_about_channels(site):
    for user in ("ann", "ann", 7):
        Client(site).join("news").join(ROOM, user)
    both, counts = "user_count,subscription_count", {"user_count": 2, "subscription_count": 3}
    assert ok(site, "channels") == {"channels": {"news": {}, ROOM: {}}}
    assert ok(site, "channels", filter_by_prefix="presence-", info="user_count") == {"channels": {ROOM: {"user_count": 2}}}
    assert ok(site, f"channels/{ROOM}", info=both) == {"occupied": True, **counts}
    assert ok(site, "channels/empty") == {"occupied": False}
    assert ok(site, f"channels/{ROOM}/users") == {"users": [{"id": "7"}, {"id": "ann"}]}
    assert ok(site, "events", event(ROOM, info=both)) == {"channels": {ROOM: counts}}
    assert ok(site, "batch_events", {"batch": [event(), event(ROOM, info=both)]}) == {"batch": [{}, counts]}


def test_a_users_connections_can_be_ended(site):
    user = "auth0|7"
    signed_in, member, other = Client(site), Client(site).join(ROOM, user), Client(site).join("presence-b", "bob")
    assert signed_in.sign_in(user)
    former = Client(site).join(ROOM, user)
    former.send("pusher:unsubscribe", {"channel": ROOM})
    former.rest()
    assert ok(site, f"users/{user}/terminate_connections", {}) == {}
    for each in (signed_in, member):
        assert (each.error(), each.frame()) == (4009, 4009)
    assert other.rest() == former.rest() == []


def test_every_call_needs_a_right_and_fresh_signature(site):
    calls = {"events": event(), "batch_events": {"batch": [event()]}, "users/ann/terminate_connections": {}}
    calls |= dict.fromkeys(["channels", "channels/news", f"channels/{ROOM}/users"])
    for path, fields in calls.items():
        faults = [{"secret": "guess"}, {"auth_key": "other"}, {"age": 660}, {"age": -660}, {"auth_timestamp": "now"}]
        faults += [] if fields is None else [{"body_md5": "0" * 32}, {"body_md5": ""}]
        for fault in faults:
            assert call(site, path, fields, **fault).status == 401, (path, fault)
        assert site.request("GET" if fields is None else "POST", f"/apps/shop/{path}", body=b"").status == 401
        ok(site, path, fields, age=540)
    url = signed("GET", "channels/a")
    assert site.get(url.replace("/a?", "/b?")).status == site.get(url + "&info=cache").status == 401
    assert site.post(url, "").status == 401


def test_a_wrong_call_publishes_nothing(start):
    site = start({"pusher.max_event_bytes": "1KiB"})
    client = Client(site).join("news")
    plain = {"name": "said", "data": "1"}
    wrong = ["[", "[]", "[" * 50_000, plain, event(name=""), event(name="x" * 201), event(data={}), event("a b"), event(None)]
    for fields in wrong + [plain | {"channels": each} for each in ([], "news", ["news", 7], ["news"] * 101)]:
        assert call(site, "events", fields).status == 400, fields
    for batch in (None, [], [event(), 7], [event()] * 101):
        assert call(site, "batch_events", {"batch": batch}).status == 400, batch
    assert call(site, "batch_events", {"batch": [event(), event(data="x" * 1025)]}).status == 413
    assert call(site, "channels/news/users").status == call(site, "channels/a b").status == 400
    assert call(site, "other").status == call(site, "channels", app_id="other").status == 404
    assert site.request("DELETE", signed("DELETE", "channels")).status == 404
    ok(site, "events", event(value="x" * 1022))
    assert client.hear() == ("said", "news", "x" * 1022)


# Several servers


def test_events_and_members_cross_a_reload(start):
    # Hardly any socket is sent away this early in so long a drain.
    site = start({"php.drain_timeout": "24h"})
    old = Client(site).join(ROOM, "ann")
    assert "reloaded" in site.reload()
    wait_for_users(site, "ann")
    new = Client(site).join(ROOM, "bob")
    assert (new.welcome["presence"]["ids"], old.hear()) == (["ann", "bob"], added("bob"))
    ok(site, "events", event(ROOM))
    assert old.hear() == new.hear() == ("said", ROOM, 1)
    assert len(site.servers()) == 2
    old.send("client-x", {}, channel=ROOM)
    old.link.close()
    assert [new.hear(), new.hear()] == [("client-x", ROOM, {}), removed("ann")]


def test_a_reload_closes_with_4200_and_a_stop_with_4100(start):
    site = start({"php.drain_timeout": "500ms"})
    clients = [Client(site) for _ in range(10)]
    site.reload()
    assert [each.frame() for each in clients] == [4200] * 10
    last = Client(site)
    site.terminate()
    assert last.frame() == 4100


def test_hosts_share_events_and_members_through_redis(start, redis):
    store = redis.store(match="pusher:all")
    one = start(store)
    ann = Client(one).join(ROOM, "ann")
    two = start(store)
    wait_for_users(two, "ann")
    bob, ann_again = Client(two).join(ROOM, "bob"), Client(two).join(ROOM, "ann")
    assert ann.hear() == added("bob")
    ann.send("client-x", {}, channel=ROOM)
    assert bob.hear() == ann_again.hear() == ("client-x", ROOM, {})
    ok(two, "events", event(ROOM, 1, socket_id=ann.id))
    ok(two, "events", event(ROOM, 2))
    assert [ann.hear()[2], bob.hear()[2], bob.hear()[2]] == [2, 1, 2]
    ok(one, "users/ann/terminate_connections", {})
    assert bob.hear() == removed("ann")

    wait_for_users(one, "bob")
    eve = Client(one).join(ROOM, "eve")
    assert bob.hear() == added("eve")
    two.terminate()
    assert bob.frame() == 4100
    assert eve.hear() == removed("bob")


def test_applications_that_share_a_redis_stay_apart(start, redis):
    store = redis.store(match="pusher:all")
    shop, blog = start(store), start(store | {"pusher.app_id": "blog"})
    reader = Client(blog).join("private-a")
    ok(shop, "events", event("private-a", "shop"))
    ok(blog, "events", event("private-a", "blog"), app_id="blog")
    assert reader.hear()[2] == "blog"


def test_without_redis_an_event_fails_and_clients_stay(start, tmp_path):
    with running_redis(tmp_path) as own:
        site = start(own.store(match="pusher:all"))
        client = Client(site).join("a")
        own.kill()
        assert call(site, "events", event("a")).status == 503
        assert client.join("b").rest() == []
        own.start()
        site.wait_until(lambda: call(site, "events", event("b")).status == 200, "Redis to be back")
        assert client.hear() == ("said", "b", 1)


# Other people's clients


@pytest.mark.parametrize("scene", ["channels", "refusals", "users"])
def test_pusher_js(site, scene):
    run(node("pusher.js", site, scene))


def test_pusher_js_comes_back_after_a_reload(start):
    site = start({"php.drain_timeout": "500ms"})
    with subprocess.Popen(["timeout", str(PATIENCE), *node("pusher.js", site, "reload")], stdout=subprocess.PIPE) as script:
        assert script.stdout.readline() == b"joined\n"
        site.reload()
        assert script.wait() == 0


def test_laravel_broadcasts_to_echo(serve, tmp_path):
    shutil.copytree(apps.APPS / "laravel_broadcast", tmp_path, dirs_exist_ok=True)
    (tmp_path / "bootstrap/cache").mkdir(parents=True)
    site = serve(settings=APP | {"http.document_root": str(tmp_path / "public"), "php.entry": "index.php"}, ini=apps.INI)
    run(node("echo.js", site))
