#!/usr/bin/env bash
# Starts and stops throwaway database servers on loopback, from installed binaries.
#
#   eval "$(integration/servers.sh start)"   start mysql, mariadb and postgres, and set their DSN variables
#   integration/servers.sh start NAME...     start some; one that has run before keeps its data and port
#   integration/servers.sh crash NAME...     kill -9, keeping the data
#   integration/servers.sh stop              stop them all and delete their data
#
# Two more names start only when they are asked for:
#   galera      a MariaDB Galera cluster; its nodes galera1, galera2 and galera3 crash and restart one at a time
#   pgbouncer   PgBouncer in transaction mode, and the postgres behind it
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

start_pgbouncer() {
  command -v pgbouncer >/dev/null || die "pgbouncer not found: install PgBouncer"
  start postgres
  if ! alive "$dir"; then
    cat >"$dir/pgbouncer.ini" <<INI
[databases]
postgres = host=127.0.0.1 port=$(port "$root/postgres/port") user=postgres
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $(port "$dir/port")
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 10
max_client_conn = 300
server_login_retry = 1
INI
    launch pgbouncer "$dir/pgbouncer.ini"
    await listening "$(port "$dir/port")"
  fi
  # Before version 1.21, PgBouncer cannot carry pgx's named prepared statements.
  echo "export IDGEN_PGBOUNCER_DSN='$(postgres_dsn)&default_query_exec_mode=exec'"
}

galera_sql() { mariadb --no-defaults --user=root --host=127.0.0.1 --port="$(port "$dir/port")" --connect-timeout=2 -Nse "$1"; }

galera_synced() { galera_sql "SHOW STATUS LIKE 'wsrep_local_state_comment'" | grep -qw Synced; }

# launch_galera PROVIDER starts the node in $dir. The first ever founds the cluster; the others copy its data.
launch_galera() {
  local node peers="" found=()
  for node in galera1 galera2 galera3; do
    make_dir "$root/$node"
    peers+=${peers:+,}127.0.0.1:$(port "$root/$node/group-port")
  done
  if ! compgen -G "$root/galera?/data" >/dev/null; then
    init_mariadb
    found=(--wsrep-new-cluster)
  fi
  prepare mkdir -p "$dir/data"
  local group transfer
  group=127.0.0.1:$(port "$dir/group-port")
  transfer=127.0.0.1:$(port "$dir/ist-port")
  launch mariadbd --no-defaults --datadir="$dir/data" --socket="$dir/socket" --pid-file="$dir/server-pid" --tmpdir="$dir" \
    --bind-address=127.0.0.1 --port="$(port "$dir/port")" --max-connections=500 \
    --binlog-format=ROW --innodb-autoinc-lock-mode=2 \
    --wsrep-on=ON --wsrep-provider="$1" --wsrep-cluster-address="gcomm://$peers" \
    --wsrep-node-name="$(basename "$dir")" --wsrep-node-address="$group" \
    --wsrep-sst-method=rsync --wsrep-sst-receive-address="127.0.0.1:$(port "$dir/sst-port")" \
    --wsrep-provider-options="gmcast.listen_addr=tcp://$group;ist.recv_addr=$transfer;ist.recv_bind=$transfer;gcache.size=32M" \
    ${found[@]+"${found[@]}"}
  await galera_synced
  [ ${#found[@]} = 0 ] || galera_sql "CREATE DATABASE idgen"
}

# galera_node NUMBER
galera_node() {
  local program provider
  for program in mariadbd mariadb rsync lsof; do
    command -v $program >/dev/null || die "$program not found: Galera needs MariaDB, rsync and lsof"
  done
  provider=$(find /usr/lib/galera* /usr/lib64/galera* -name libgalera_smm.so 2>/dev/null | head -n 1 || true)
  [ -n "$provider" ] || die "libgalera_smm.so not found: install galera-4"
  alive "$dir" || launch_galera "$provider"
  echo "export IDGEN_GALERA$1_DSN='$(mysql_dsn)'"
}

start_galera1() { galera_node 1; }
start_galera2() { galera_node 2; }
start_galera3() { galera_node 3; }
start_galera() { start galera1; start galera2; start galera3; }

make_dir() {
  mkdir -p "$1"
  touch "$1/log"
  [ "$(id -u)" != 0 ] || chown nobody "$1" "$1/log"
}

start() {
  local dir=$root/$1
  declare -F "start_$1" >/dev/null || die "unknown server '$1'"
  make_dir "$dir"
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
