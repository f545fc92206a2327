"""Trace context, sampling, and the export to a collector."""

import json
import re

import pytest

from harness.collector import running_collector
from harness.daemon import Daemon

TRACE, CALLER = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
SAMPLED, UNSAMPLED = f"00-{TRACE}-{CALLER}-01", f"00-{TRACE}-{CALLER}-00"
IDS = "echo json_encode(array_map(fn ($name) => $_SERVER[\"OXPHP_{$name}_ID\"] ?? null, ['TRACE', 'SPAN', 'PARENT_SPAN']));"


def test_a_request_continues_its_callers_trace(traced, collector, mode):
    daemon = traced(IDS, {"http.access_log": "all", "log.format": "json"})
    response = daemon.post("/a?token=hunter2", "body", [("traceparent", SAMPLED), ("tracestate", "a=1"), ("tracestate", "b=2")])
    span = collector.request_of(response)
    assert response.json() == [TRACE, span.id, CALLER]
    assert (response.headers["traceparent"], response.headers["tracestate"]) == (f"00-{TRACE}-{span.id}-01", "a=1,b=2")
    assert (span.name, span.kind, span.trace, span.parent, span.state, span.status) == ("POST", "server", TRACE, CALLER, "a=1,b=2", "unset")
    assert span.attributes == {
        "http.request.method": "POST",
        "url.path": "/a",
        "url.scheme": "http",
        "http.response.status_code": 200,
        "client.address": "127.0.0.1",
        "server.address": "localhost",
        "oxphp.request_id": f"{TRACE[:16]}-{span.id[:8]}",
        "http.request.body.size": 4,
        "http.response.body.size": len(response.body),
    }
    assert response.headers["X-Request-ID"] == span["oxphp.request_id"]
    line = json.loads(daemon.wait_for_log(r'.*"trace_id".*\n')[0])
    assert (line["trace_id"], line["span_id"]) == (TRACE, span.id)
    assert b"hunter2" not in collector.received


def test_a_malformed_traceparent_starts_a_new_trace(traced, collector):
    daemon = traced(IDS)
    for given in ([], ["junk"], [SAMPLED.upper()], [f"00-{'0' * 32}-{CALLER}-01"], [SAMPLED + "-more"], [SAMPLED, SAMPLED]):
        response = daemon.get("/", [*(("traceparent", each) for each in given), ("tracestate", "a=1")])
        span = collector.request_of(response)
        assert response.json() == [span.trace, span.id, ""]
        assert span.trace != TRACE and "tracestate" not in response.headers


def test_a_callers_request_id_is_kept_and_a_file_has_a_span_too(traced, collector):
    response = traced(files={"a.txt": "a"}).get("/a.txt", {"X-Request-ID": "mine"})
    assert collector.request_of(response)["oxphp.request_id"] == response.headers["X-Request-ID"] == "mine"


@pytest.mark.parametrize(
    "sampler, ratio, expected",
    [
        ("always_on", 0, ["01", "01", "01"]),
        ("always_off", 1, ["00", "00", "00"]),
        ("traceidratio", 0, ["00", "00", "00"]),
        ("parentbased_always_on", 0, ["01", "01", "00"]),
        ("parentbased_always_off", 1, ["00", "01", "00"]),
        ("parentbased_traceidratio", 0, ["00", "01", "00"]),
    ],
)
def test_the_sampler_decides_what_is_exported(traced, collector, sampler, ratio, expected):
    daemon = traced(env={"OTEL_TRACES_SAMPLER": sampler, "OTEL_TRACES_SAMPLER_ARG": ratio})
    answers = [daemon.get("/", each).headers["traceparent"].split("-") for each in ({}, {"traceparent": SAMPLED}, {"traceparent": UNSAMPLED})]
    assert [each[3] for each in answers] == expected
    daemon.stop()
    assert {each.id for each in collector.spans} == {each[2] for each in answers if each[3] == "01"}


def test_a_ratio_goes_by_the_trace_id(traced):
    daemon = traced(settings={"tracing.sampler": "traceidratio", "tracing.ratio": 0.25})
    for byte, flags in [("3f", "01"), ("41", "00")]:
        assert daemon.get("/", {"traceparent": f"00-{'f' * 18}{byte * 7}-{CALLER}-00"}).headers["traceparent"][-2:] == flags


def test_context_alone_is_passed_on(app):
    response = app(IDS, env={"TRACE_CONTEXT": "true"}).get("/", {"traceparent": SAMPLED})
    trace, span, parent = response.json()
    assert (trace, parent, response.headers["traceparent"]) == (TRACE, CALLER, f"00-{TRACE}-{span}-01")
    assert not response.headers["X-Request-ID"].startswith(TRACE[:16])


def test_off_leaves_no_sign(app, traced, collector):
    for daemon in (app(IDS), traced(IDS, env={"OTEL_SDK_DISABLED": "true"})):
        response = daemon.get("/", {"traceparent": SAMPLED})
        assert response.json() == [None] * 3 and "traceparent" not in response.headers
        daemon.stop()
    assert collector.exports == []


def test_the_standard_variables_set_it_up(collector, app):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url + "/base/",
        "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20hunter2, x-team=a=b",
        "OTEL_SERVICE_NAME": "shop",
        "OTEL_SERVICE_VERSION": "1.2",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=other,region=a%2Cb",
        "OTEL_BSP_SCHEDULE_DELAY": "1",
    }
    daemon = app("", env=env)
    resource = collector.request_of(daemon.get()).resource
    assert resource.items() >= {"service.name": "shop", "service.version": "1.2", "region": "a,b"}.items()
    [(path, headers)] = collector.exports
    assert (path, headers["Content-Type"]) == ("/base/v1/traces", "application/x-protobuf")
    assert (headers["authorization"], headers["x-team"]) == ("Bearer hunter2", "a=b")
    assert "hunter2" not in daemon.internal("/config").text + daemon.log()


def test_a_traces_endpoint_is_taken_whole(traced, collector):
    span = collector.request_of(traced(settings={"tracing.traces_endpoint": collector.url + "/in"}).get())
    assert (collector.exports[0][0], span.resource["service.name"]) == ("/in", "troupe")


def test_a_collectors_certificate_must_be_trusted(app, certificate):
    with running_collector(certificate) as collector:
        wary = app("", settings=collector.settings)
        wary.get()
        wary.wait_for_log("cannot export traces.*certificate")
        wary.stop()
        span = collector.request_of(app("", settings=collector.settings | {"tracing.tls_ca": str(certificate.cert)}).get())
        assert collector.spans == [span]


@pytest.mark.parametrize(
    "name, value",
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "{address}"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "http://ann:hunter2@{address}"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "hunter2"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "a=hunter2%0d%0ab: c"),
        ("OTEL_TRACES_SAMPLER", "sometimes"),
        ("OTEL_TRACES_SAMPLER_ARG", "1.5"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, collector, name, value):
    daemon = Daemon(tmp_path, settings=collector.settings, env={name: value.format(address=collector.url.removeprefix("http://"))})
    daemon.launch()
    assert daemon.wait() > 0 and name in daemon.log() and "hunter2" not in daemon.log()


@pytest.mark.parametrize("trouble", ["dead", "hanging", "busy"])
def test_a_collector_in_trouble_holds_no_request_and_export_resumes(app, trouble):
    with running_collector(listening=trouble != "dead") as collector:
        if trouble == "hanging":
            collector.answering.clear()
        collector.status = 503 if trouble == "busy" else 200
        daemon = app("echo 'ok';", settings=collector.settings | {"tracing.max_queue": 4, "tracing.timeout": "1h"})
        assert [daemon.get().text for _ in range(10)] == ["ok"] * 10
        daemon.wait_for_metric("oxphp_spans_dropped_total", 6)
        if trouble != "hanging":
            daemon.wait_for_log("cannot export traces")
            assert daemon.metrics()["oxphp_spans_exported_total"] == 0

        collector.status = 200
        collector.answering.set()
        if trouble == "dead":
            collector.listen()
        daemon.wait_for_metric("oxphp_spans_exported_total", 4)
        collector.request_of(daemon.get())
        assert len(collector.spans) == 5
        assert len(re.findall("cannot export traces|exported again", daemon.log())) == (0 if trouble == "hanging" else 2)
        daemon.stop()


def test_a_refused_batch_is_not_sent_again(traced, collector):
    collector.status = 401
    daemon = traced()
    daemon.get()
    daemon.wait_for_metric("oxphp_spans_dropped_total", 1)
    daemon.wait_for_log("it answered 401")
    assert daemon.metrics()["oxphp_span_export_failures_total"] == len(collector.exports) == 1


def test_a_hanging_collector_does_not_prevent_the_stop(traced, collector):
    collector.answering.clear()
    daemon = traced(settings={"tracing.timeout": "1h"})
    daemon.get()
    assert daemon.stop() == 0


def test_waiting_spans_go_out_at_a_reload_and_at_the_stop(traced, collector):
    daemon = traced(settings={"tracing.batch_delay": "1h"})
    first = daemon.get()
    assert "reloaded" in daemon.reload()
    collector.request_of(first)
    daemon.get()
    daemon.stop()
    assert len(collector.spans) == 2
