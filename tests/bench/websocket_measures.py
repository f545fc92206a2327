"""The contenders and the measure for WebSockets. Each server has one PHP worker."""

from contenders import SCRIPTS, Contender, installed, php_with, serving, troupe_command
from harness.program import TROUPE
from measures import keep_trying, last_line_of


def troupe_sockets():
    def prepare(home, port):
        settings = {
            "http.listen": f"127.0.0.1:{port}",
            "internal.listen": "127.0.0.1:0",
            "http.max_connections": 20_000,
            "php.workers": 1,
            "php.worker_mode": True,
            "php.entry": "websockets.php",
            "async.workers": 0,
        }
        return [troupe_command("serve", home, settings)]

    return Contender("Troupe", prepare)


def swoole_sockets(kind):
    def prepare(_home, port):
        return [[*php_with("SWOOLE_SO"), SCRIPTS / "swoole_websockets.php", str(port), kind]]

    return Contender("Swoole", prepare)


def messages(kind, unit, clients, in_flight):
    """Of 64 bytes, counted as they reach a client. A client that is 100% busy was the limit."""

    def generate(server, seconds, clients=clients):
        program = installed(TROUPE.parent / "websocket_load")
        return last_line_of([program, *map(str, [server.port, kind, clients, in_flight, seconds])])

    def run(contender, home, quick):
        with serving(contender, home) as server:
            keep_trying(server, lambda: generate(server, 0, clients=1))
            if not quick:
                generate(server, 1)
            cpu = server.cpu_seconds()
            report = generate(server, 1 if quick else 5)
            cpu = server.cpu_seconds() - cpu
        return {
            unit: report["messages"] / report["microseconds"] * 1e6,
            "CPU µs": cpu / report["messages"] * 1e6,
            "% client busy": report["cpu_microseconds"] / report["microseconds"] * 100,
        }

    return run
