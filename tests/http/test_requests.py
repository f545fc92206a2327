"""What a script sees of its request and can do to its response, in both modes."""

import base64
import hashlib
import random
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.http_versions

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def test_superglobals_hold_the_request(app, mode, engine):
    daemon = app(
        "echo json_encode([$_GET, $_POST, $_COOKIE, $_REQUEST]);", ini={"request_order": "GP"}
    )
    cookies = [("Cookie", "c=a%20b"), ("Cookie", "d=2")]
    assert daemon.post("/?a[]=1&a[]=2", "b=x+y", [*FORM.items(), *cookies]).json() == [
        {"a": ["1", "2"]},
        {"b": "x y"},
        {"c": "a b", "d": "2"},
        {"a": ["1", "2"], "b": "x y"},
    ]
    assert daemon.get("/").json() == [[], [], [], []]


def test_server_variables_are_those_of_fpm(app, mode, http_version):
    daemon = app("echo json_encode($_SERVER);", env={"FROM_THE_SHELL": "yes"})
    client = daemon.connect()
    headers = [
        ("Host", "example.org:81"),
        ("Content-Type", "text/plain"),
        ("Authorization", "Basic " + base64.b64encode(b"ann:se:cret").decode()),
        ("X-Twice", "1"),
        ("x-twice", "2"),
        ("X_Twice", "forged"),
        ("X.Twice", "forged"),
    ]
    seen = client.request("PUT", "/index.php/a%20b?q=%20", headers, "abc").json()
    expected = {
        "REQUEST_METHOD": "PUT",
        "REQUEST_URI": "/index.php/a%20b?q=%20",
        "REQUEST_SCHEME": "http",
        "QUERY_STRING": "q=%20",
        "DOCUMENT_ROOT": str(daemon.root),
        "SCRIPT_FILENAME": str(daemon.root / "index.php"),
        "SCRIPT_NAME": "/index.php",
        "PATH_INFO": "/a b",
        "PHP_SELF": "/index.php/a b",
        "SERVER_PROTOCOL": f"HTTP/{http_version}",
        "SERVER_NAME": "example.org",
        "SERVER_PORT": "81",
        "SERVER_ADDR": "127.0.0.1",
        "REMOTE_ADDR": "127.0.0.1",
        "REMOTE_PORT": str(client.socket.getsockname()[1]),
        "GATEWAY_INTERFACE": "CGI/1.1",
        "CONTENT_TYPE": "text/plain",
        "CONTENT_LENGTH": "3",
        "HTTPS": None,
        "HTTP_HOST": "example.org:81",
        "HTTP_X_TWICE": "1, 2",
        "PHP_AUTH_USER": "ann",
        "PHP_AUTH_PW": "se:cret",
        "FROM_THE_SHELL": "yes",
    }
    assert {name: seen.get(name) for name in expected} == expected
    assert seen["SERVER_SOFTWARE"].startswith("Troupe/")
    assert abs(seen["REQUEST_TIME_FLOAT"] - time.time()) < 60


def test_the_raw_body_can_be_read_twice(app, mode):
    daemon = app("echo file_get_contents('php://input'), file_get_contents('php://input');")
    assert daemon.request("PUT", "/", body=b"\0\xff\r\n").body == b"\0\xff\r\n" * 2
    assert daemon.post("/", "a=1", FORM).text == "a=1a=1"
    assert daemon.get("/").text == ""


def test_an_upload_arrives_and_its_temporary_file_goes(app, mode):
    daemon = app(
        """
        $file = $_FILES['photo'];
        $path = $file['tmp_name'];
        echo json_encode([$path, $_POST, $file['name'], is_uploaded_file($path), md5_file($path)]);
        """
    )
    content = random.Random(2).randbytes(1_500_000)
    body = (
        b'--edge\r\nContent-Disposition: form-data; name="title"\r\n\r\nSunset\r\n'
        b'--edge\r\nContent-Disposition: form-data; name="photo"; filename="a.jpg"\r\n\r\n'
        + content
        + b"\r\n--edge--\r\n"
    )
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    path, *seen = daemon.post("/", body, headers).json()
    assert seen == [{"title": "Sunset"}, "a.jpg", True, hashlib.md5(content).hexdigest()]
    daemon.wait_until(lambda: not Path(path).exists(), "the upload to be removed")


def test_status_headers_and_cookies_go_out_and_do_not_stay(app, mode, http_version):
    daemon = app(
        """
        if (isset($_GET['set'])) {
            header('HTTP/1.1 418 Short and stout');
            header('Content-Type: application/json');
            header('X-Gone: 1');
            header_remove('X-Gone');
            setcookie('a', '1');
            setcookie('b', '2');
        } elseif (isset($_GET['away'])) {
            header('Location: /there');
        }
        """
    )
    has_reasons = http_version == "1.1"
    first = daemon.get("/?set")
    assert (first.status, first.reason) == (418, "Short and stout" if has_reasons else "")
    assert first.headers.get_all("Content-Type") == ["application/json"]
    assert first.headers.get_all("Set-Cookie") == ["a=1", "b=2"]
    assert "X-Gone" not in first.headers

    plain = daemon.get("/")
    assert (plain.status, plain.reason) == (200, "OK" if has_reasons else "")
    assert plain.headers["Content-Type"] == "text/html; charset=UTF-8"
    assert "Set-Cookie" not in plain.headers

    away = daemon.get("/?away")
    assert (away.status, away.headers["Location"]) == (302, "/there")


def test_a_session_follows_its_cookie(app, mode):
    daemon = app("session_start(); echo $_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;")
    first = daemon.get("/")
    cookie = {"Cookie": first.headers["Set-Cookie"].split(";")[0]}
    assert [first.text, daemon.get("/", cookie).text] == ["1", "2"]
    assert [daemon.get("/").text, daemon.get("/", cookie).text] == ["1", "3"]


def test_open_buffers_and_shutdown_functions_finish_the_response(app, mode):
    daemon = app(
        """
        register_shutdown_function(fn () => print 'c');
        echo 'a';
        ob_start(fn ($text) => strtoupper($text));
        echo 'b';
        """
    )
    assert [daemon.get("/").text for _ in range(2)] == ["aBC", "aBC"]


def test_only_worker_mode_keeps_state_between_requests(app, mode, engine):
    daemon = app("echo $GLOBALS['count'] = ($GLOBALS['count'] ?? 0) + 1;")
    counts = [daemon.get("/").text for _ in range(3)]
    assert counts == (["1", "2", "3"] if mode == "worker" else ["1", "1", "1"])


def test_scripts_are_cached(serve):
    daemon = serve({"a.php": "<?php echo json_encode(opcache_is_script_cached(__FILE__));"})
    assert daemon.get("/a.php").json() is True


def test_classic_workers_run_side_by_side(app):
    daemon = app("gate($_GET['n']);", mode="classic", settings={"php.workers": 3})
    clients = {name: daemon.begin(f"/?n={name}") for name in "abc"}
    for name in clients:
        daemon.reached(name)
    for name, client in clients.items():
        daemon.open(name)
        assert client.response().status == 200


def test_user_ini_files_apply_from_the_root_down(serve):
    script = "<?php echo ini_get('precision'), ' ', ini_get('user_agent'), ' ', count($_POST);"
    daemon = serve(
        {
            ".user.ini": "precision=5\nuser_agent=root\n",
            "a.php": script,
            "sub/.user.ini": "\ufeffprecision = 7\r\n\r\nvariables_order=GS\r\n",
            "sub/a.php": script,
        }
    )
    answers = [daemon.post(path, "a=1", FORM).text for path in ["/a.php", "/sub/a.php", "/a.php"]]
    assert answers == ["5 root 1", "7 root 0", "5 root 1"]
    assert daemon.get("/.user.ini").status == 404


def test_the_defaults_suit_production(serve):
    daemon = serve({"a.php": "<?php echo $missing, apcu_store('k', 1), class_exists('Redis'), getcwd();"})
    answer = daemon.get("/a.php")
    assert (answer.text, "X-Powered-By" in answer.headers) == (f"11{daemon.root}", False)
    daemon.wait_for_log(rf"request {answer.headers['X-Request-ID']}: PHP Warning: .*a\.php on line 1")
