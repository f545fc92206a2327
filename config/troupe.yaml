# A starting point, which serves the demo. Copy it, and try it with `troupe check --config FILE`.
# docs/settings.md lists every setting. The variable beside a key overrides it.

http:
  listen: 127.0.0.1:8080                  # LISTEN_ADDR; 0.0.0.0:8080 is open to other machines
  document_root: ../examples/demo/public  # DOCUMENT_ROOT, relative to this file
  max_body_bytes: 64MiB                   # MAX_BODY_BYTES

php:
  entry: worker.php                       # ENTRY_FILE, relative to the document root
  worker_mode: true                       # WORKER_MODE_ENABLED; needs an entry
  workers: auto                           # PHP_WORKERS
  hooks: all                              # RUNTIME_HOOKS; blocking I/O lets other requests run
  drain_timeout: 25s                      # DRAIN_TIMEOUT_SECONDS
  ini:
    memory_limit: 256M
    error_reporting: E_ALL & ~E_DEPRECATED

async:
  workers: 2                              # ASYNC_WORKERS; 0 turns tasks off

internal:
  listen: 127.0.0.1:9090                  # INTERNAL_ADDR: /metrics, /health and /config

log:
  level: info                             # LOG_LEVEL
