#!/usr/bin/env bash
# Checks, outside the checkout, the README's two ways to use the module from a clone:
# go get and go install from a local git URL, and a replace line.
set -euo pipefail

module=github.com/idgen/idgen
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A module cache of our own keeps this commit out of the user's, which serves the dependencies.
GOPROXY=file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)
export GOPROXY GOMODCACHE=$work/modules GOFLAGS=-modcacherw GOBIN=$work/bin GOPRIVATE=$module GOWORK=off CGO_ENABLED=0

git init -q -b main "$work/idgen"
git -C "$checkout" ls-files -z | tar -C "$checkout" --null -T - -cf - | tar -C "$work/idgen" -xf -
export GIT_CONFIG_GLOBAL=$work/gitconfig
git -C "$work/idgen" add -A
git -C "$work/idgen" -c user.name=check -c user.email=check@localhost commit -qm "The checkout's files"
git config --global url."file://$work/idgen".insteadOf "https://$module"

expect() { [ "$1" = "$2" ] || { printf 'install.sh: expected %s\nbut got %s\n' "$2" "$1" >&2; exit 1; }; }

# try_program NAME COMMAND... runs the README's program in a new module that COMMAND has set up.
try_program() (
  mkdir "$work/$1" && cd "$work/$1"
  go mod init example.com/app
  sed -n '/^package main$/,/^```$/p' "$checkout/README.md" | sed '$d' >main.go
  "${@:2}"
  go mod tidy
  expect "$(go run .)" "1 ORD-00000001"
  expect "$(go list -deps . | grep -Ec 'entgo.io|prometheus|cobra')" 0
)

try_program by-get go get "$module@latest"
try_program by-replace go mod edit -replace "$module=../idgen"

cd "$work"
go install "$module/cmd/idgen@latest"
expect "$(bin/idgen decode 662082630451204096 | grep -o '2025-01-01T00:00:00')" 2025-01-01T00:00:00
echo "install.sh: ok"
