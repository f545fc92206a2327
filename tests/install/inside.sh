#!/usr/bin/env bash
# What an operator would do, under a real systemd. run.sh has installed the package, and put the
# result of `make install` in /opt/troupe. Neither the clone nor the PHP cache exists here.
set -euo pipefail
exec >/test/log 2>&1
trap 'echo "failed at line $LINENO: $BASH_COMMAND"; journalctl --no-pager -n 40 -u troupe' ERR
cd /test
settings=/etc/troupe/troupe.yaml

expect() { # WHAT EXPECTED ACTUAL
  [[ $3 == *"$2"* ]] || { echo "$1: expected \"$2\" in \"$3\"" && return 1; }
  echo "ok: $1"
}
get() { curl --silent --show-error --fail-with-body --max-time 60 "$@"; }
daemon() { systemctl show --value -p MainPID troupe; }
server() { pgrep --newest --parent "$(daemon)"; }

serves_the_demo() {
  expect "the demo's page" '<title>Troupe' "$(get 127.0.0.1:8080)"
  expect "the demo's tasks" '"jobs"' "$(get -d '' 127.0.0.1:8080/fan-out)"
  expect "the demo's channel" '"hash":"0000' "$(get -d word=a 127.0.0.1:8080/queue)"
  expect "its own user" troupe "$(ps -o user= -p "$(daemon)")"
  expect "its own PHP" " $1/lib/troupe/php/lib/libphp.so" "$(grep libphp "/proc/$(daemon)/maps")"
  expect "its own OPcache" " $1/lib/troupe/php/lib/php/" "$(grep opcache.so "/proc/$(server)/maps")"
}

echo "== The package, as it comes"
expect "clean units" '[]' "[$(systemd-analyze verify --man=no troupe.service troupe{,-internal}.socket 2>&1)]"
systemctl start troupe
serves_the_demo /usr
expect "the daemon's job store" /var/lib/troupe/jobs.sqlite "$(troupe jobs --config $settings 2>&1 || true)"

echo "== Socket activation"
systemctl stop troupe
systemctl start troupe.socket troupe-internal.socket
expect "a client starts the daemon" oxphp_ "$(get 127.0.0.1:9090/metrics)"
systemctl restart --no-block troupe
serves_the_demo /usr
systemctl stop troupe.socket troupe-internal.socket troupe

echo "== An extension, TLS on port 443, the JIT and an upload, all under the hardening"
troupe extension extension >/dev/null
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost \
  -out /etc/troupe/cert.pem -keyout /etc/troupe/key.pem 2>/dev/null
chown -R troupe site /etc/troupe/key.pem
cat >$settings <<YAML
http: {listen: 443, document_root: /test/site, tls_cert: cert.pem, tls_key: key.pem}
php:
  entry: index.php
  worker_mode: true
  ini: {extension: [example, imagick], opcache.jit: function, opcache.jit_buffer_size: 32M}
async: {workers: 1}
YAML
upload() { get --cacert /etc/troupe/cert.pem -F 'file=sent;filename=a' "$@" https://localhost/; }
report='{"task":5050,"jit":true,"upload":"sent","child":"ran","localhost":"127.0.0.1","extension":true,"site_writable":false}'
systemctl start troupe
expect "the site" "$report" "$(upload)"

echo "== Sessions"
visit() { get --cacert /etc/troupe/cert.pem -b cookies -c cookies https://localhost/session; }
expect "a new session" 'visit 1' "$(visit)"
systemctl restart troupe
expect "the session, after a restart" 'visit 2' "$(visit)"
expect "a private directory" 'troupe 700' "$(stat -c '%U %a' /var/lib/troupe/sessions)"

echo "== Reloading"
before=$(daemon)
sed -i 's/listen: 443/&, frame_options: deny/' $settings
systemctl reload troupe
expect "the new setting" 'X-Frame-Options: DENY' "$(upload --include)"
expect "the same process" "[$before]" "[$(daemon)]"
cp $settings good.yaml
echo 'wrong: key' >>$settings
if systemctl reload troupe; then exit 1; fi
expect "why a reload failed" 'unknown key "wrong"' "$(systemctl status troupe --full || true)"
cp good.yaml $settings

echo "== Upgrading to a version with another troupe.yaml"
edited=$(<$settings)
dpkg-deb --raw-extract troupe.deb next
sed -i 's/^Version: .*/&+next/' next/DEBIAN/control
echo '# new' >>next$settings
dpkg-deb -Znone --build next next.deb >/dev/null
dpkg --force-confdef --install next.deb </dev/null >/dev/null
expect "the new version" +next "$(dpkg-query --show troupe)"
expect "the edited file is kept" "[$edited]" "[$(<$settings)]"
expect "the same process" "[$before]" "[$(daemon)]"
timeout 60 sh -c "until [ /proc/$before/exe -ef /usr/bin/troupe ]; do sleep 0.1; done"
expect "the renewed site" "$report" "$(upload)"

echo "== Purging"
dpkg --purge troupe >/dev/null
expect "a clean stop" 'Deactivated successfully' "$(journalctl --sync && journalctl -n 3 -u troupe)"
[[ ! -e /usr/bin/troupe && ! -e $settings && $(daemon) == 0 ]]

echo "== make install"
systemctl link /opt/troupe/lib/systemd/system/troupe.service
systemctl start troupe
serves_the_demo /opt/troupe
expect "php-config" /opt/troupe/lib/troupe/php/bin/php "$(/opt/troupe/lib/troupe/php/bin/php-config --php-binary)"

touch passed
