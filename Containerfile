# An image of the archive that `make dist` leaves in build/. It serves the application in /app.
# docs/deployment.md has the commands.

ARG BASE=debian:12-slim
FROM $BASE

RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates tzdata \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --user-group --home-dir /var/lib/troupe troupe \
  && install -d -o troupe -g troupe /app /var/lib/troupe

ADD troupe-*.tar.gz /opt/

ENV PATH=/opt/troupe/bin:$PATH \
  LISTEN_ADDR=0.0.0.0:8080 \
  INTERNAL_ADDR=127.0.0.1:9090 \
  STATE_DIRECTORY=/var/lib/troupe

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
WORKDIR /app
EXPOSE 8080

HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
  CMD ["/opt/troupe/lib/troupe/php/bin/php", "-n", "-r", \
    "exit(readfile('http://' . getenv('INTERNAL_ADDR') . '/health') ? 0 : 1);"]

# The keeper is a proper pid 1: it takes the signals, and reaps orphans.
ENTRYPOINT ["troupe"]
CMD ["serve", "/app"]
