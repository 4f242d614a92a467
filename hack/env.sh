# shellcheck shell=bash
# Sourced by the scripts in this folder. They keep to Bash 3.2, which macOS ships.
set -euo pipefail

hack=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
tools=${WIDEROW_TOOLS:-$(dirname "$hack")/.tools}
[[ $tools == /* ]] || tools=$PWD/$tools

# In a test run, Java's optimizing compiler takes more CPU than it saves. The benchmark sets JIT=4 to have it.
jit=${JIT:-1}

die() {
  echo "$(basename "$0"): $*" >&2
  exit 1
}

has() { command -v "$1" >/dev/null; }

# install_once DIR COMMAND...: runs COMMAND to fill DIR, unless an earlier run did so to the end.
install_once() {
  local dir=$1 holder
  shift
  [[ ! -e $dir/.installed ]] || return 0
  mkdir -p "$tools"
  # A symbolic link is made atomically, and can name the process that holds it.
  until ln -s $$ "$dir.lock" 2>/dev/null; do
    [[ -w $tools ]] || die "cannot write to $tools; set WIDEROW_TOOLS to another folder"
    if holder=$(readlink "$dir.lock") && ! kill -0 "$holder" 2>/dev/null; then
      rm -f "$dir.lock"
    fi
    sleep 1
  done
  if [[ ! -e $dir/.installed ]]; then
    echo "Installing $(basename "$dir") in $tools" >&2
    rm -rf "$dir"
    "$@" >&2 || die "could not install $(basename "$dir")"
    touch "$dir/.installed"
  fi
  rm -f "$dir.lock"
}

# folder_for NAME PIN...: names a folder that changes when a pin does.
folder_for() { echo "$tools/$1-$(echo "${*:2}" | cksum | cut -d' ' -f1)"; }
