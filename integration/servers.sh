#!/usr/bin/env bash
# Starts and stops throwaway database servers on loopback, from installed binaries.
#
#   eval "$(integration/servers.sh start)"   start mysql, mariadb, postgres and postgres_tls, and set their DSN variables
#   integration/servers.sh start NAME...     start some; one that has run before keeps its data and port
#   integration/servers.sh crash NAME...     kill -9, keeping the data
#   integration/servers.sh replicate A B     make B anew, as a read-only replica of A; this restarts MySQL or MariaDB
#   integration/servers.sh stop              stop them all and delete their data
#   integration/servers.sh dir               make and print a new IDGEN_SERVERS_DIR, in /dev/shm if 6 GB are free there
#
# postgres_tls is a PostgreSQL that asks for TLS and a password, as hosted services do.
# More names start only when they are asked for:
#   mysql1, mysql2, and likewise for mariadb and postgres: servers that can replicate each other
#   group       a multi-primary MySQL Group Replication cluster, of the nodes group1, group2 and group3
#   galera      a MariaDB Galera cluster; its nodes galera1, galera2 and galera3 crash and restart one at a time
#   pgbouncer   PgBouncer in transaction mode, and the postgres behind it
#   pgpool      Pgpool-II, which sends reads to postgres2, a replica of postgres1
#
# IDGEN_SERVERS_DIR      where the data goes (default: idgen-servers-UID in the temporary directory)
# IDGEN_MYSQLD           MySQL's mysqld, if it is not on PATH (Debian's mysqld is MariaDB)
# IDGEN_POSTGRES         PostgreSQL's postgres (default: Debian's newest, or else the one on PATH)
# IDGEN_MARIADB_OPTIONS  more options for the server named mariadb
set -euo pipefail

root=${IDGEN_SERVERS_DIR:-${TMPDIR:-/tmp}/idgen-servers-$(id -u)}
PATH=$PATH:/usr/sbin:/usr/local/sbin

die() { echo "servers.sh: $*" >&2; exit 1; }

listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# greets PORT tells whether a MySQL server has begun its handshake. It listens earlier, while its start may still fail.
greets() { (exec 3<>"/dev/tcp/127.0.0.1/$1" && read -r -t 5 -n 1 -u 3) 2>/dev/null; }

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

# announce DSN prints the variable of the server in $dir.
announce() { echo "export IDGEN_$(basename "$dir" | tr '[:lower:]' '[:upper:]')_DSN='$1'"; }

mysql_dsn() { echo "root@tcp(127.0.0.1:$(port "$dir/port"))/idgen?parseTime=true"; }

postgres_dsn() { echo "postgres://postgres@127.0.0.1:$(port "$dir/port")/postgres?sslmode=disable"; }

# launch_mysql SERVER OPTION...
launch_mysql() {
  # Unlogged, so that a start adds no transaction that the server's peers lack.
  printf '%s\n' "SET sql_log_bin = 0;" "CREATE DATABASE IF NOT EXISTS idgen;" >"$dir/init.sql"
  # A killed server's lock counts as held for as long as nobody has reaped its process.
  rm -f "$dir/socket.lock"
  launch "$1" --no-defaults --datadir="$dir/data" --socket="$dir/socket" --pid-file="$dir/data/pid" --tmpdir="$dir" \
    --bind-address=127.0.0.1 --port="$(port "$dir/port")" --max-connections=500 --init-file="$dir/init.sql" "${@:2}"
  await greets "$(port "$dir/port")"
  await test -d "$dir/data/idgen"
}

# sql STATEMENTS runs them on the MySQL or MariaDB server in $dir.
sql() {
  command -v mariadb >/dev/null || die "mariadb not found: install MariaDB's client"
  mariadb --no-defaults --user=root --host=127.0.0.1 --port="$(port "$dir/port")" --connect-timeout=5 -Nse "$1"
}

mysqld=${IDGEN_MYSQLD:-mysqld}

init_mysql() {
  "$mysqld" --version 2>/dev/null | grep -qv MariaDB || die "MySQL's mysqld not found: set IDGEN_MYSQLD, or name the servers to start"
  [ -d "$dir/data" ] || prepare "$mysqld" --no-defaults --initialize-insecure --datadir="$dir/data" --tmpdir="$dir"
}

# launch_with_gtids OPTION... starts a MySQL server that can take part in replication.
launch_with_gtids() {
  launch_mysql "$mysqld" --loose-mysqlx=OFF --server-id="$number" --gtid-mode=ON --enforce-gtid-consistency=ON \
    --relay-log=relay --report-host=127.0.0.1 "$@"
}

start_mysql() {
  init_mysql
  if alive "$dir"; then
    :
  elif [ -n "$number" ]; then
    launch_with_gtids --performance-schema=OFF
  else
    launch_mysql "$mysqld" --loose-mysqlx=OFF --skip-log-bin --performance-schema=OFF
  fi
  announce "$(mysql_dsn)"
}

init_mariadb() {
  command -v mariadbd >/dev/null || die "mariadbd not found: install MariaDB, or name the servers to start"
  [ -d "$dir/data" ] || prepare mariadb-install-db --no-defaults --datadir="$dir/data" --tmpdir="$dir" \
    --auth-root-authentication-method=normal --skip-test-db
}

start_mariadb() {
  init_mariadb
  if alive "$dir"; then
    :
  elif [ -n "$number" ]; then
    launch_mysql mariadbd --server-id="$number" --log-basename=server --log-bin --log-slave-updates --sync-binlog=1 --binlog-format=ROW
  else
    # shellcheck disable=SC2086 # a list of options
    launch_mysql mariadbd --plugin-load-add=auth_ed25519 ${IDGEN_MARIADB_OPTIONS:-}
  fi
  announce "$(mysql_dsn)"
}

postgres_bin() {
  local newest
  newest=$(find /usr/lib/postgresql -name initdb 2>/dev/null | sort -V | tail -n 1 || true)
  dirname "${IDGEN_POSTGRES:-${newest:-$(command -v initdb || echo missing/initdb)}}"
}

# init_postgres OPTION...
init_postgres() {
  [ -x "$(postgres_bin)/postgres" ] || die "initdb not found: install PostgreSQL, or name the servers to start"
  [ -d "$dir/data" ] ||
    prepare "$(postgres_bin)/initdb" --pgdata="$dir/data" --username=postgres --encoding=UTF8 --no-locale --no-sync "$@"
}

# launch_postgres OPTION...
launch_postgres() {
  rm -f "$dir/data/postmaster.pid"
  launch "$(postgres_bin)/postgres" -D "$dir/data" -h 127.0.0.1 -p "$(port "$dir/port")" -k "" "$@"
  await "$(postgres_bin)/pg_isready" -h 127.0.0.1 -p "$(port "$dir/port")" -U postgres
}

start_postgres() {
  init_postgres --auth=trust
  alive "$dir" || launch_postgres -N 300
  announce "$(postgres_dsn)"
}

start_postgres_tls() {
  local password=throwaway
  echo $password >"$dir/password"
  init_postgres --auth=scram-sha-256 --pwfile="$dir/password"
  [ -f "$dir/data/server.key" ] || prepare openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=idgen \
    -addext subjectAltName=IP:127.0.0.1 -keyout "$dir/data/server.key" -out "$dir/data/server.crt"
  alive "$dir" || launch_postgres -c ssl=on
  announce "postgres://postgres:$password@127.0.0.1:$(port "$dir/port")/postgres?sslmode=require"
}

make_dir() {
  mkdir -p "$1"
  touch "$1/log"
  [ "$(id -u)" != 0 ] || chown nobody "$1" "$1/log"
}

start() {
  local dir=$root/$1 kind=${1%[1-3]}
  local number=${1#"$kind"}
  declare -F "start_$kind" >/dev/null || die "unknown server '$1'"
  make_dir "$dir"
  "start_$kind"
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

# shellcheck source=integration/servers_clusters.sh
. "$(dirname "$0")/servers_clusters.sh"

case ${1:-} in
start)
  shift
  [ $# -gt 0 ] || set -- mysql mariadb postgres postgres_tls
  for name; do start "$name"; done
  ;;
crash)
  shift
  for name; do crash "$root/$name"; done
  ;;
replicate)
  replicate "${2:-}" "${3:-}"
  ;;
stop)
  for dir in "$root"/*/; do
    [ -f "$dir/log" ] || continue
    crash "${dir%/}"
    rm -rf "$dir"
  done
  rmdir "$root" 2>/dev/null || true
  ;;
dir)
  # The tests write much and often, so memory is the better place if there is room.
  free=$(df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 { print $4 }' || true)
  [ "${free:-0}" -lt $((6 << 20)) ] || export TMPDIR=/dev/shm
  made=$(mktemp -d)
  chmod 755 "$made"
  echo "$made"
  ;;
*)
  sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2
  exit 2
  ;;
esac
