-- Has wrk end with a line of JSON. A `response` function would slow wrk down, so the statuses
-- are wrk's own count of those from 400 up; measures.py checks for a 200 before and after.
function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"requests": %d, "microseconds": %d, "p99": %d, "bad_statuses": %d, "socket_errors": %d}\n',
    summary.requests, summary.duration, latency:percentile(99), errors.status,
    errors.connect + errors.read + errors.write + errors.timeout))
end
