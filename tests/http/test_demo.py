"""examples/demo does what its page says, with its own settings file."""

import hashlib

import pytest

from harness.program import PROJECT

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def demo(serve):
    return serve(config=PROJECT / "examples/demo/troupe.yaml", env={"PHP_WORKERS": 3})


def test_the_page_and_its_assets_are_served(demo):
    assert "<title>Troupe" in demo.get("/").text
    assert demo.get("/demo.css").headers["Content-Type"].startswith("text/css")
    assert demo.get("/demo.js").headers["Content-Type"].startswith("text/javascript")
    assert demo.get("/elsewhere").status == 404


def test_three_jobs_are_fanned_out(demo):
    report = demo.post("/fan-out", "").json()
    assert len(report["jobs"]) == 3
    assert report["one_by_one_ms"] == pytest.approx(sum(job["took_ms"] for job in report["jobs"]))


def test_the_consumers_do_the_queued_work(demo):
    words = [f"<b>{n}" for n in range(6)]
    clients = [demo.begin("/queue", FORM, f"word={word}") for word in words]
    for word, client in zip(words, clients):
        receipt = client.response().json()
        assert receipt["word"] == word
        assert receipt["hash"] == hashlib.sha256(f"{word}{receipt['nonce']}".encode()).hexdigest()
        assert receipt["hash"].startswith("0000")


@pytest.mark.parametrize("body", ["", "word=", "word[]=a", "word=%ff", "word=" + "a" * 41])
def test_a_bad_word_is_refused(demo, body):
    assert demo.post("/queue", body, FORM).status == 422
