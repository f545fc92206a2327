"""The shared extensions that come with Troupe's PHP."""

import datetime
import subprocess

import pytest

from harness.ftp import running_ftp
from harness.ldap import running_ldap

THREADS = 4
ROUNDS = 20

# For each, code that returns something of $n, and what that should be.
WORK = {
    "bz2": ("return strlen(bzdecompress(bzcompress(str_repeat('ab', $n * 100))));", lambda n: n * 200),
    "calendar": ("return jdtogregorian(gregoriantojd(1, 1, 2000) + $n);", lambda n: f"{datetime.date(2000, 1, 1) + datetime.timedelta(n):%-m/%-d/%Y}"),
    "ftp": (
        """$ftp = ftp_connect('127.0.0.1', getenv('SERVER'));
        ftp_login($ftp, 'ann', 'secret') && ftp_pasv($ftp, true);
        ftp_fput($ftp, "$n", fopen('data:,' . str_repeat('a', $n), 'r'));
        return ftp_size($ftp, "$n");""",
        lambda n: n,
    ),
    "gettext": (
        """setlocale(LC_ALL, 'C.UTF-8') && putenv('LANGUAGE=' . ['de', 'fr', ''][$n % 3]);
        bindtextdomain('shop', getenv('SERVER'));
        return array_unique(array_map(fn () => dngettext('shop', 'cat', 'cats', 2), range(1, 200)));""",
        lambda n: [["Katzen", "chats", "cats"][n % 3]],
    ),
    "gmp": ("return (string) gmp_pow(3, $n);", lambda n: str(3**n)),
    "igbinary": ("return igbinary_unserialize(igbinary_serialize(new ArrayObject(['n' => $n])))['n'];", lambda n: n),
    "imagick": (
        """$image = new Imagick();
        $image->newImage(200, 200, "rgb($n,0,0)", 'png');
        $image->blurImage(2, 1);
        $image->resizeImage($n, 10, Imagick::FILTER_LANCZOS, 1);
        $read = imagecreatefromstring($image->getImageBlob());
        return [imagesx($read), imagecolorsforindex($read, imagecolorat($read, 0, 0))['red']];""",
        lambda n: [n, n],
    ),
    "ldap": (
        """$ldap = ldap_connect(getenv('SERVER'));
        ldap_set_option($ldap, LDAP_OPT_PROTOCOL_VERSION, 3) && ldap_bind($ldap);
        return ldap_count_entries($ldap, ldap_search($ldap, 'o=troupe', $n % 2 ? '(description=players)' : '(o=none)'));""",
        lambda n: n % 2,
    ),
    "pgsql": (
        """$database = pg_connect('host=127.0.0.1 user=postgres port=' . getenv('SERVER'));
        return pg_fetch_result(pg_query_params($database, 'SELECT $1::int * 2', [$n]), 0, 0);""",
        lambda n: str(n * 2),
    ),
    "soap": (
        """$client = new class (null, ['location' => 'here', 'uri' => 'urn:a']) extends SoapClient {
            function __doRequest($request, ...$rest): ?string {
                $server = new SoapServer(null, ['uri' => 'urn:a']);
                $server->addFunction('dechex');
                ob_start();
                $server->handle($request);
                header_remove();
                return ob_get_clean();
            }
        };
        return $client->dechex($n);""",
        lambda n: f"{n:x}",
    ),
    "xdebug": ("return array_reverse((fn ($m) => xdebug_get_function_stack())($n))[0]['params']['m'];", str),
    "xsl": (
        """$xslt = new XSLTProcessor();
        $xslt->registerPHPFunctions('dechex');
        $xslt->importStylesheet(simplexml_load_string('<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform"
            xmlns:php="http://php.net/xsl"><output method="text"/><template match="/">
            <value-of select="php:function(&quot;dechex&quot;, a * 2)"/></template></stylesheet>'));
        return $xslt->transformToXml(simplexml_load_string("<a>$n</a>"));""",
        lambda n: f"{n * 2:x}",
    ),
}


@pytest.fixture
def pgsql_server(postgres):
    return postgres.port


@pytest.fixture
def ldap_server(tmp_path):
    with running_ldap(tmp_path) as url:
        yield url


@pytest.fixture
def ftp_server(tmp_path):
    with running_ftp(tmp_path) as port:
        yield port


@pytest.fixture
def gettext_server(tmp_path):
    for language, one, many in [("de", "Katze", "Katzen"), ("fr", "chat", "chats")]:
        (tmp_path / language / "LC_MESSAGES").mkdir(parents=True)
        source = f'msgid "cat"\nmsgid_plural "cats"\nmsgstr[0] "{one}"\nmsgstr[1] "{many}"\n'
        subprocess.run(["msgfmt", "-o", tmp_path / language / "LC_MESSAGES/shop.mo", "-"], input=source, text=True, check=True)
    return tmp_path


def test_none_is_loaded_by_default(app):
    loaded = {name.lower() for name in app("echo json_encode(get_loaded_extensions());").get().json()}
    assert "curl" in loaded and not loaded & WORK.keys()


@pytest.mark.parametrize("name", WORK)
def test_each_works_on_several_threads_at_once(request, app, mode, name):
    code, expected = WORK[name]
    daemon = app(
        f"""
        // This keeps the thread, so each request has its own.
        mark($_GET['from']);
        while (!file_exists(getenv('GATES') . '/all.open')) usleep(1000);
        echo json_encode(array_map(function ($n) {{ {code} }}, range($_GET['from'], $_GET['from'] + {ROUNDS - 1})));
        """,
        ini={"extension": [name]},
        settings={"php.workers": THREADS, "php.max_fibers": 1},
        env={"SERVER": request.getfixturevalue(f"{name}_server")} if f"{name}_server" in globals() else {},
    )
    starts = range(1, THREADS * ROUNDS, ROUNDS)
    begun = [daemon.begin(f"/?from={start}") for start in starts]
    try:
        for start in starts:
            daemon.reached(start)
    finally:
        daemon.open("all")
    assert [result for each in begun for result in each.response().json()] == [expected(n + 1) for n in range(THREADS * ROUNDS)]


def test_imagemagick_starts_no_threads(app):
    daemon = app(
        """
        $before = glob('/proc/self/task/*');
        $image = new Imagick();
        $image->newPseudoImage(600, 600, 'gradient:');
        $image->blurImage(3, 2) && $image->resizeImage(500, 500, Imagick::FILTER_LANCZOS, 1) && $image->rotateImage('red', 20);
        echo json_encode([Imagick::getResourceLimit(Imagick::RESOURCETYPE_THREAD), array_diff(glob('/proc/self/task/*'), $before)]);
        """,
        ini={"extension": ["imagick"]},
        env={"OMP_NUM_THREADS": 4},
    )
    assert daemon.get().json() == [1, []]


@pytest.mark.parametrize("env, expected", [({}, 'cat false unset'), ({"LANGUAGE": "fr"}, 'chat "fr" fr')])
def test_gettexts_language_belongs_to_the_request(app, mode, gettext_server, env, expected):
    daemon = app(
        """
        $_GET && putenv('LANGUAGE=de');
        setlocale(LC_ALL, 'C.UTF-8') && bindtextdomain('shop', getenv('SERVER'));
        echo dgettext('shop', 'cat'), ' ', json_encode(getenv('LANGUAGE')), ' ', exec('echo ${LANGUAGE-unset}');
        """,
        ini={"extension": ["gettext"]},
        env={"SERVER": gettext_server, **env},
    )
    assert [daemon.get(path).text for path in ("/", "/?de", "/")] == [expected, 'Katze "de" de', expected]


def test_soap_calls_a_soap_server_over_http(app, mode):
    daemon = app(
        """
        if (isset($_SERVER['HTTP_SOAPACTION'])) {
            $server = new SoapServer(null, ['uri' => 'urn:a']);
            $server->setObject(new class { function half($n) { return $n % 2 ? throw new SoapFault('Client', "$n is odd") : $n / 2; } });
            return $server->handle();
        }
        $client = new SoapClient(null, ['location' => "http://127.0.0.1:$_GET[port]/", 'uri' => 'urn:a']);
        try { echo $client->half((int) $_GET['n']); } catch (SoapFault $fault) { echo $fault->getMessage(); }
        """,
        ini={"extension": ["soap"]},
        settings={"php.workers": 2 if mode == "worker" else 9, "php.hooks": "all"},
    )
    answers = daemon.get_all([f"/?n={n}&port={daemon.address[1]}" for n in range(8)])
    assert [each.text for each in answers] == [f"{n} is odd" if n % 2 else str(n // 2) for n in range(8)]


def test_transforms_that_wait_in_a_callback_overlap(app):
    daemon = app(
        """
        $xslt = new XSLTProcessor();
        $xslt->registerPHPFunctionNS('urn:a', 'wait', function () { gate($_GET['n']); return $_GET['n']; });
        $xslt->importStylesheet(simplexml_load_string('<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform"
            xmlns:a="urn:a"><output method="text"/><template match="/"><value-of select="concat(a:wait(), b)"/></template></stylesheet>'));
        echo $xslt->transformToXml(simplexml_load_string("<b>$_GET[n]</b>"));
        """,
        ini={"extension": ["xsl"]},
    )
    begun = {name: daemon.begin(f"/?n={name}") for name in "xyz"}
    for name in begun:
        daemon.reached(name)
    for name, each in begun.items():
        daemon.open(name)
        assert each.response().text == name * 2


def test_imagick_takes_a_relative_name_from_the_requests_directory(app, mode, no_leak_check):
    daemon = app(
        """
        chdir(__DIR__ . '/images');
        $image = new Imagick('xc:red');
        $image->writeImage('a.png') && $image->writeImage('gif:b') && $image->writeImages(new SplFileInfo('./c:d.png'), true);
        $image->setImageFilename('e.png') && $image->writeImage();
        $names = ['a.png[0]', 'gif:b', __DIR__ . '/images/e.png', 'pattern:checkerboard'];
        $read = new Imagick($names);
        $read->pingImage('../images/a.png') && $read->readImage('file://' . __DIR__ . '/images/b');
        echo count($read), ' ', $names[0];
        """,
        files={"images/keep": ""},
        ini={"extension": ["imagick"]},
    )
    assert daemon.get().text == "6 a.png[0]"
    assert sorted(each.name for each in (daemon.root / "images").iterdir()) == ["a.png", "b", "c:d.png", "e.png", "keep"]


def test_imagick_tells_a_format_from_a_colon_in_a_name(app, no_leak_check):
    daemon = app(
        """
        chdir(__DIR__ . '/a,b');
        $image = new Imagick('xc:red');
        $image->writeImage('shot-12:30.png') && $image->writeImage('Gif:13:45');
        foreach (['shot-12:30.png', '13:45', 'data:image/png;base64,' . base64_encode(file_get_contents('shot-12:30.png'))] as $name)
            echo (new Imagick($name))->getImageFormat(), ' ';
        """,
        files={"a,b/keep": ""},
        ini={"extension": ["imagick"]},
    )
    assert daemon.get().text == "PNG GIF PNG "
    assert sorted(each.name for each in (daemon.root / "a,b").iterdir()) == ["13:45", "keep", "shot-12:30.png"]
