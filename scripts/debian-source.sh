#!/usr/bin/env bash
# Downloads the upstream tarballs of Debian source packages into the current directory.
# apt checks them against Debian's signed index. The private lists leave the system's apt set-up
# untouched.
#
#   debian-source.sh SUITE PACKAGE...
set -euo pipefail
suite=$1
shift

# shellcheck disable=SC2016 # apt expands these
mirrors=$(apt-get indextargets --format '$(LABEL) $(REPO_URI)' 'Origin: Debian' | sort -u)
awk -v suite="$suite" -v key="[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" '
  $1 == "Debian" && !main++ { print "deb-src", key, $2, suite, "main" }
  $1 == "Debian-Security" && !security++ { print "deb-src", key, $2, suite "-security", "main" }
' <<<"$mirrors" >sources.list
if [[ ! -s sources.list ]]; then
  echo "apt knows no Debian mirror. Run 'apt-get update'." >&2
  exit 1
fi

mkdir -p lists/partial
apt=(apt-get -o "Dir::Etc::sourcelist=$PWD/sources.list" -o Dir::Etc::sourceparts=-
  -o "Dir::State::lists=$PWD/lists" -o "Dir::Cache=$PWD/cache")
"${apt[@]}" update
"${apt[@]}" source --download-only --tar-only "$@"
