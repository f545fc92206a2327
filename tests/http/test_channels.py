"""What only a daemon does to channels. tests/php/shared has the details of the API."""


def test_a_replaced_worker_closes_its_boot_channel_after_the_backlog(app, tmp_path):
    done = tmp_path / "done"
    daemon = app(
        f"""
        if (isset($_GET['n'])) {{
            $GLOBALS['jobs']->send($_GET['n']);
        }} elseif (isset($_GET['fail'])) {{
            eval('function strlen() {{}}');
        }} else {{
            while (!@readlink('{done}')) {{
                oxphp_usleep(1000);
            }}
            echo readlink('{done}');
        }}
        """,
        boot=rf"""
        $jobs = new OxPHP\Shared\Channel(8);
        oxphp_async(function () use ($jobs) {{
            $backlog = $jobs->recvMany(100, PHP_INT_MAX);
            @symlink(implode($backlog) . ($jobs->isClosed() ? ' closed' : ' open'), '{done}');
        }});
        """,
        settings={"async.workers": 1, "php.workers": 1},
    )
    assert [daemon.get(f"/?n={name}").status for name in "abc"] == [200] * 3
    assert daemon.get("/?fail").status == 500
    assert daemon.get("/").text == "abc closed"


def test_a_request_out_of_time_gets_an_exception_from_its_wait(app, mode):
    daemon = app(
        r"""
        set_time_limit(1);
        try {
            (new OxPHP\Shared\Channel(1))->recv();
        } catch (Throwable $thrown) {
            echo $thrown::class;
        }
        """
    )
    assert r"OxPHP\Async\AsyncException" in daemon.get("/").text
