#!/usr/bin/env bash
# Runs a real application on an instrumented PHP, so that the compiler learns what is hot. It is
# Debian's MediaWiki, which is large and needs no database server.
#
#   train.sh PHP OPCACHE_SO
set -euo pipefail
php=("$1" -n -d "zend_extension=$2" -d opcache.file_update_protection=0 -d error_reporting=E_ERROR)
wiki=/usr/share/mediawiki
pages=(
  "index.php?title="{Main_Page,Special:{Version,RecentChanges,SpecialPages,AllMessages,UserLogin}}
  "index.php?title=Main_Page&action="{edit,history}
  "api.php?action=parse&page=Main_Page&format=json"
)

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
"${php[@]}" $wiki/maintenance/install.php --dbtype=sqlite --dbpath="$home" --confpath="$home" \
  --skins=Vector --scriptpath= --server=http://localhost --pass="a throwaway password" Training Admin
cat >>"$home/LocalSettings.php" <<SETTINGS
\$wgPingback = false;
\$wgCacheDirectory = '$home/cache';
SETTINGS

export MW_CONFIG_FILE=$home/LocalSettings.php
exec {log}< <(exec "${php[@]}" -q -S 127.0.0.1:0 -t $wiki 2>&1)
server=$!
# It writes the profile as it exits.
trap 'kill -INT $server; wait $server; rm -rf "$home"' EXIT
read -r -u "$log" greeting
url=$(grep -o 'http://[0-9.:]*' <<<"$greeting")
cat <&"$log" &

for _ in {1..10}; do
  for page in "${pages[@]}"; do
    curl --fail --silent --show-error --noproxy '*' --output /dev/null "$url/$page"
  done
done
