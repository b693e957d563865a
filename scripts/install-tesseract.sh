#!/bin/sh
# Installs Tesseract if that needs no password, and otherwise says how. Never fails: only scans need it.
command -v tesseract >/dev/null && exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo -n"
echo "Installing Tesseract, which reads scans."
{
    if command -v apt-get; then
        $as_root apt-get update -qq
        $as_root apt-get install -y -qq tesseract-ocr
    elif command -v dnf; then
        $as_root dnf install -y -q tesseract tesseract-osd
    elif command -v brew; then
        brew install tesseract
    fi
} >/dev/null 2>&1

command -v tesseract >/dev/null || cat <<'TEXT'
Tesseract could not be installed, so scans will be listed as not indexed until it is. Run one of:
  sudo apt-get install tesseract-ocr
  sudo dnf install tesseract tesseract-osd
  brew install tesseract
TEXT
