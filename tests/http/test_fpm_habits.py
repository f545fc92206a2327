"""What applications rely on under nginx and Debian's FPM. test_fpm_parity.py compares with those."""

import pytest


@pytest.mark.parametrize(
    "code, status, reason",
    [
        ("header('Status: 404 Not Found');", 404, "Not Found"),
        ("header('status:418 Short and stout');", 418, "Short and stout"),
        ("http_response_code(500); header('Status: 403');", 403, "Forbidden"),
        ("header('HTTP/1.1 404 Gone fishing'); header('Status: 403');", 404, "Gone fishing"),
        ("header('Status: 301 Moved'); header('Location: /new');", 301, "Moved"),
        ("header('Status: 200 OK'); throw new Exception();", 500, "Internal Server Error"),
        ("header('Status: fine');", 502, "Bad Gateway"),
    ],
)
def test_a_status_header_sets_the_status(app, mode, code, status, reason):
    response = app(code).get()
    assert (response.status, response.reason, response.headers["Status"]) == (status, reason, None)


def test_getenv_has_the_request_s_variables_but_never_its_proxy(app, mode):
    daemon = app(
        """
        echo json_encode([getenv('REMOTE_ADDR'), getenv('HTTP_HOST'), getenv()['HTTP_HOST'], getenv('HTTP_HOST', true),
            getenv('HTTP_X_ONCE'), getenv('HTTP_PROXY'), getenv()['HTTP_PROXY'] ?? null, shell_exec('printenv HTTP_HOST')]);
        """
    )
    headers = {"Host": "a.test", "Proxy": "http://127.0.0.1:1", "X-Once": "yes"}
    assert daemon.get("/", headers).json() == ["127.0.0.1", "a.test", "a.test", False, "yes", False, None, None]
    assert daemon.get("/", {"Host": "b.test"}).json()[1:5] == ["b.test", "b.test", False, False]


def test_localhost_is_debian_s_mysql_socket(app):
    daemon = app("echo json_encode([ini_get('mysqli.default_socket'), ini_get('pdo_mysql.default_socket')]);")
    assert daemon.get().json() == ["/run/mysqld/mysqld.sock"] * 2


def test_a_header_may_follow_output_and_a_template_may_start_with_xml(app, mode):
    daemon = app("require 'feed.php'; header('X-Late: yes');", files={"feed.php": '<?xml version="1.0"?><?= 1 ?>'})
    response = daemon.get()
    assert (response.text, response.headers["X-Late"]) == ('<?xml version="1.0"?>1', "yes")


@pytest.mark.parametrize(
    "start, flush",
    [("", "flush()"), ("", "ob_flush(); flush()"), ("ob_start()", "ob_flush(); flush()")],
)
def test_the_default_buffer_holds_no_stream_back(app, mode, start, flush):
    daemon = app(f"header('X-Accel-Buffering: no'); {start}; foreach (['a', 'b'] as $n) {{ echo $n; {flush}; gate($n); }}")
    client = daemon.begin()
    client.response(head_only=True)
    for name in "ab":
        assert client.chunk().decode() == name
        daemon.open(name)
