#!/usr/bin/env bash
# Starts and stops throwaway database servers on loopback, from installed binaries.
#
#   eval "$(integration/servers.sh start)"   start mysql, mariadb and postgres, and set their DSN variables
#   integration/servers.sh start NAME...     start some; one that has run before keeps its data and port
#   integration/servers.sh crash NAME...     kill -9, keeping the data
#   integration/servers.sh stop              stop them all and delete their data
#
# IDGEN_SERVERS_DIR  where the data goes (default: idgen-servers-UID in the temporary directory)
# IDGEN_MYSQLD       MySQL's mysqld, if it is not on PATH (Debian's mysqld is MariaDB)
set -euo pipefail

root=${IDGEN_SERVERS_DIR:-${TMPDIR:-/tmp}/idgen-servers-$(id -u)}
PATH=$PATH:/usr/sbin:/usr/local/sbin

die() { echo "servers.sh: $*" >&2; exit 1; }

listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# port FILE prints the port kept in FILE, first choosing a free one below the ephemeral range.
port() {
  while [ ! -s "$1" ]; do
    local candidate=$((20000 + RANDOM % 12000))
    listening "$candidate" || grep -qsx "$candidate" "$root"/*/*port || echo "$candidate" >"$1"
  done
  cat "$1"
}

# alive DIR checks the command line too, since the process id may have been reused.
alive() { [ -s "$1/pid" ] && ps -ww -o args= -p "$(cat "$1/pid")" | grep -qF "$1"; }

# as_owner COMMAND... replaces the shell. Servers refuse to run as root.
as_owner() {
  if [ "$(id -u)" = 0 ]; then
    exec setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"
  fi
  exec "$@"
}

# prepare COMMAND... runs a set-up step for the server in $dir.
prepare() { (cd "$dir" && as_owner "$@") >>"$dir/log" 2>&1 || { tail -n 20 "$dir/log" >&2; die "$1 failed"; }; }

# launch COMMAND... starts the server in $dir.
launch() {
  (cd "$dir" && as_owner "$@") </dev/null >>"$dir/log" 2>&1 &
  echo $! >"$dir/pid"
}

# await COMMAND... waits until COMMAND succeeds.
await() {
  for _ in $(seq 1200); do
    "$@" >/dev/null 2>&1 && return
    kill -0 "$(cat "$dir/pid")" 2>/dev/null || break
    sleep 0.1
  done
  tail -n 20 "$dir/log" >&2
  die "$(basename "$dir") did not start"
}

mysql_dsn() { echo "root@tcp(127.0.0.1:$(port "$dir/port"))/idgen?parseTime=true"; }

postgres_dsn() { echo "postgres://postgres@127.0.0.1:$(port "$dir/port")/postgres?sslmode=disable"; }

# launch_mysql SERVER OPTION...
launch_mysql() {
  echo "CREATE DATABASE IF NOT EXISTS idgen;" >"$dir/init.sql"
  launch "$1" --no-defaults --datadir="$dir/data" --socket="$dir/socket" --pid-file="$dir/data/pid" --tmpdir="$dir" \
    --bind-address=127.0.0.1 --port="$(port "$dir/port")" --max-connections=500 --init-file="$dir/init.sql" "${@:2}"
  await listening "$(port "$dir/port")"
  await test -d "$dir/data/idgen"
}

start_mysql() {
  local server=${IDGEN_MYSQLD:-mysqld}
  "$server" --version 2>/dev/null | grep -qv MariaDB || die "MySQL's mysqld not found: set IDGEN_MYSQLD, or name the servers to start"
  [ -d "$dir/data" ] || prepare "$server" --no-defaults --initialize-insecure --datadir="$dir/data"
  alive "$dir" || launch_mysql "$server" --mysqlx=OFF --skip-log-bin --performance-schema=OFF
  echo "export IDGEN_MYSQL_DSN='$(mysql_dsn)'"
}

init_mariadb() {
  command -v mariadbd >/dev/null || die "mariadbd not found: install MariaDB, or name the servers to start"
  [ -d "$dir/data" ] || prepare mariadb-install-db --no-defaults --datadir="$dir/data" --tmpdir="$dir" \
    --auth-root-authentication-method=normal --skip-test-db
}

start_mariadb() {
  init_mariadb
  alive "$dir" || launch_mysql mariadbd
  echo "export IDGEN_MARIADB_DSN='$(mysql_dsn)'"
}

start_postgres() {
  local bin
  bin=$(find /usr/lib/postgresql -name initdb 2>/dev/null | sort -V | tail -n 1 || true)
  bin=$(dirname "${bin:-$(command -v initdb || echo missing/initdb)}")
  [ -x "$bin/postgres" ] || die "initdb not found: install PostgreSQL, or name the servers to start"
  [ -d "$dir/data" ] || prepare "$bin/initdb" --pgdata="$dir/data" --username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync
  if ! alive "$dir"; then
    rm -f "$dir/data/postmaster.pid"
    launch "$bin/postgres" -D "$dir/data" -h 127.0.0.1 -p "$(port "$dir/port")" -k "" -N 300
    await "$bin/pg_isready" -h 127.0.0.1 -p "$(port "$dir/port")" -U postgres
  fi
  echo "export IDGEN_POSTGRES_DSN='$(postgres_dsn)'"
}

start() {
  local dir=$root/$1
  declare -F "start_$1" >/dev/null || die "unknown server '$1'"
  mkdir -p "$dir"
  touch "$dir/log"
  [ "$(id -u)" != 0 ] || chown nobody "$dir" "$dir/log"
  "start_$1"
}

# crash DIR kills the server and its children. It freezes it first, so that it starts no more.
crash() {
  alive "$1" || return 0
  local pid
  pid=$(cat "$1/pid")
  kill -STOP "$pid"
  # shellcheck disable=SC2046 # a list of process ids
  kill -KILL $(pgrep -P "$pid" || true) "$pid" 2>/dev/null || true
  while alive "$1" || listening "$(port "$1/port")"; do sleep 0.05; done
}

case ${1:-} in
start)
  shift
  [ $# -gt 0 ] || set -- mysql mariadb postgres
  for name; do start "$name"; done
  ;;
crash)
  shift
  for name; do crash "$root/$name"; done
  ;;
stop)
  for dir in "$root"/*/; do
    [ -f "$dir/log" ] || continue
    crash "${dir%/}"
    rm -rf "$dir"
  done
  rmdir "$root" 2>/dev/null || true
  ;;
*)
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
  exit 2
  ;;
esac
