# Scrapes Troupe, and loads its alerts from beside this file.
#
# Troupe's internal server and Prometheus both take port 9090 by default. On one machine, move one
# of them: with `internal.listen`, or with Prometheus's --web.listen-address.

global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts on `up` and `process_*` look for this job name.
  - job_name: troupe
    static_configs:
      # The `internal.listen` of each daemon.
      - targets: ["127.0.0.1:9090"]
