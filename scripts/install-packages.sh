#!/usr/bin/env bash
# Installs what is missing of the named groups in packages.txt.
# Away from Debian 12 it installs nothing, and says what the groups hold.
#
#   install-packages.sh GROUP...
set -euo pipefail
here=$(dirname "$0")

packages_of() {
  awk -v group="$1" '$1 == group { for (i = 2; i <= NF; i++) print $i }' "$here/packages.txt"
}

is_installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ ^installed ]]; }

services() { find /etc/init.d -type f -printf '%f\n' 2>/dev/null | sort || true; }

# The tests start their own servers, on loopback. So a package's service must not start, now or at
# the next boot. Debian asks policy-rc.d before it starts one.
install_without_services() {
  local policy=/usr/sbin/policy-rc.d before service
  if [[ ! -e $policy ]]; then
    # shellcheck disable=SC2064 # the trap outlives this variable
    trap "rm -f $policy" EXIT
    printf '#!/bin/sh\nexit 101\n' >$policy
    chmod +x $policy
  fi
  before=$(services)
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends "$@"
  for service in $(comm -13 <(echo "$before") <(services)); do
    update-rc.d "$service" disable
  done
}

mapfile -t wanted < <(for group; do packages_of "$group"; done)

if ! "$here/on-debian.sh"; then
  echo "This is not Debian 12, so install your system's equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  is_installed "$package" || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

if ((EUID == 0)); then
  echo "Installing missing packages: ${missing[*]}" >&2
  install_without_services "${missing[@]}"
elif command -v sudo >/dev/null; then
  echo "Using sudo to install: ${missing[*]}" >&2
  exec sudo "$0" "$@"
else
  echo "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}" >&2
  exit 1
fi
