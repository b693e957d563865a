#!/bin/sh
# Installs a program if it is missing and that needs no password, and otherwise says how. Never fails.
program=$1
case $program in
    tesseract) apt=tesseract-ocr dnf="tesseract tesseract-osd" brew=tesseract without="scans are listed as not indexed" ;;
    chromium) apt=chromium dnf=chromium brew="" without="the browser tests are skipped" ;;
    soffice) apt="libreoffice-writer libreoffice-impress libreoffice-calc fonts-dejavu-core" dnf=libreoffice brew=""
        without="the tests of DOC, PPT and the files that it saves are skipped" ;;
    strace) apt=strace dnf=strace brew="" without="the test that no connection leaves the machine is skipped" ;;
esac
command -v "$program" >/dev/null && exit 0

as_root=""
[ "$(id -u)" = 0 ] || as_root="sudo -n"
echo "Installing $program."
{
    if command -v apt-get; then
        $as_root apt-get update -qq
        $as_root apt-get install -y -qq --no-install-recommends $apt
    elif command -v dnf; then
        $as_root dnf install -y -q $dnf
    elif [ -n "$brew" ] && command -v brew; then
        brew install $brew
    fi
} >/dev/null 2>&1

command -v "$program" >/dev/null && exit 0
echo "$program could not be installed, and without it $without. Run one of:"
echo "  sudo apt-get install $apt"
echo "  sudo dnf install $dnf"
[ -z "$brew" ] || echo "  brew install $brew"
