#!/bin/sh
# Succeeds on Debian 12, the one system whose packages the build knows.
grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
