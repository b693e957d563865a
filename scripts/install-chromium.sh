#!/bin/sh
# Installs Chromium if that needs no password, and otherwise says how. Never fails: only the browser tests need it.
found() { command -v chromium || command -v chromium-browser || command -v google-chrome; }
found >/dev/null && exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo -n"
echo "Installing Chromium, which the dashboard's tests drive."
{
    if command -v apt-get; then
        $as_root apt-get update -qq
        $as_root apt-get install -y -qq --no-install-recommends chromium
    elif command -v dnf; then
        $as_root dnf install -y -q chromium
    fi
} >/dev/null 2>&1

found >/dev/null || cat <<'TEXT'
Chromium could not be installed, so the browser tests will be skipped (in CI they fail).
Put chromium or google-chrome on PATH, or run one of:
  sudo apt-get install chromium
  sudo dnf install chromium
TEXT
