# shellcheck shell=bash disable=SC2154
# Replicas, clusters and proxies. This is part of servers.sh, which sets $root, and $dir and $number for the server at hand.

# copy_data FROM gives the server in $dir the files of a stopped MySQL or MariaDB server, without its identity.
copy_data() {
  cp -a "$1/data" "$dir/data"
  rm -f "$dir/data/auto.cnf"
}

# replicate PRIMARY REPLICA
replicate() {
  local primary=$root/$1 dir=$root/$2 kind=${1%[0-9]}
  [[ $1 != "$2" && $1 == "$kind"[12] && $2 == "$kind"[12] ]] || die "replicate takes two names such as mysql1 and mysql2"
  alive "$primary" || die "$1 is not running"
  crash "$dir"
  rm -rf "$dir/data"
  make_dir "$dir"
  local source
  source=$(port "$primary/port")
  if [ "$kind" = postgres ]; then
    prepare "$(postgres_bin)/pg_basebackup" --pgdata="$dir/data" --host=127.0.0.1 --port="$source" --username=postgres \
      --write-recovery-conf --checkpoint=fast --no-sync
    start "$2"
    return
  fi
  crash "$primary"
  copy_data "$primary"
  start "$1" >/dev/null
  start "$2"
  if [ "$kind" = mysql ]; then
    sql "SET GLOBAL read_only = ON; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = $source,
      SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1; START REPLICA"
  else
    sql "SET GLOBAL read_only = ON; SET GLOBAL gtid_slave_pos = @@gtid_binlog_pos; CHANGE MASTER TO MASTER_HOST = '127.0.0.1',
      MASTER_PORT = $source, MASTER_USER = 'root', MASTER_USE_GTID = slave_pos, MASTER_CONNECT_RETRY = 1; START SLAVE"
  fi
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
  announce "$(postgres_dsn)&default_query_exec_mode=exec"
}

# start_pgpool puts Pgpool-II before postgres1 and its replica postgres2, which gets every read that it may.
start_pgpool() {
  command -v pgpool >/dev/null || die "pgpool not found: install Pgpool-II"
  alive "$root/postgres2" || { start postgres1; replicate postgres1 postgres2; }
  if ! alive "$dir"; then
    cat >"$dir/pgpool.conf" <<CONF
backend_clustering_mode = 'streaming_replication'
listen_addresses = '127.0.0.1'
port = $(port "$dir/port")
pcp_listen_addresses = ''
socket_dir = '$dir'
unix_socket_directories = '$dir'
pcp_socket_dir = '$dir'
logdir = '$dir'
pid_file_name = '$dir/server-pid'
pool_passwd = ''
num_init_children = 16
load_balance_mode = on
sr_check_user = 'postgres'
sr_check_period = 0
backend_hostname0 = '127.0.0.1'
backend_port0 = $(port "$root/postgres1/port")
backend_weight0 = 0
backend_hostname1 = '127.0.0.1'
backend_port1 = $(port "$root/postgres2/port")
backend_weight1 = 1
CONF
    launch pgpool --dont-detach --discard-status --config-file="$dir/pgpool.conf" --pcp-file=/dev/null
    await "$(postgres_bin)/pg_isready" -h 127.0.0.1 -p "$(port "$dir/port")" -U postgres
  fi
  announce "$(postgres_dsn)"
}

galera_synced() { sql "SHOW STATUS LIKE 'wsrep_local_state_comment'" | grep -qw Synced; }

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
  [ ${#found[@]} = 0 ] || sql "CREATE DATABASE idgen"
}

start_galera() {
  [ -n "$number" ] || { start galera1; start galera2; start galera3; return; }
  local program provider
  for program in mariadbd mariadb rsync lsof; do
    command -v $program >/dev/null || die "$program not found: Galera needs MariaDB, rsync and lsof"
  done
  provider=$(find /usr/lib/galera* /usr/lib64/galera* -name libgalera_smm.so 2>/dev/null | head -n 1 || true)
  [ -n "$provider" ] || die "libgalera_smm.so not found: install galera-4"
  alive "$dir" || launch_galera "$provider"
  announce "$(mysql_dsn)"
}

group_online() {
  sql "SELECT member_state FROM performance_schema.replication_group_members WHERE member_id = @@server_uuid" | grep -qx ONLINE
}

# launch_group starts the node in $dir. The first ever founds the group.
launch_group() {
  local node seeds="" found=OFF
  compgen -G "$root/group?/data" >/dev/null || found=ON
  for node in group1 group2 group3; do
    make_dir "$root/$node"
    seeds+=${seeds:+,}127.0.0.1:$(port "$root/$node/port")
  done
  init_mysql
  # With the MYSQL stack the members talk on their clients' port. The default one would listen on every interface.
  launch_with_gtids --plugin-load-add=group_replication.so --group-replication-communication-stack=MYSQL \
    --group-replication-group-name=11111111-1111-1111-1111-111111111111 --group-replication-start-on-boot=OFF \
    --group-replication-local-address="127.0.0.1:$(port "$dir/port")" --group-replication-group-seeds="$seeds" \
    --group-replication-single-primary-mode=OFF --group-replication-enforce-update-everywhere-checks=ON \
    --group-replication-member-expel-timeout=0
  await sql "CHANGE REPLICATION SOURCE TO SOURCE_USER = 'root' FOR CHANNEL 'group_replication_recovery';
    SET GLOBAL group_replication_bootstrap_group = $found; START GROUP_REPLICATION; SET GLOBAL group_replication_bootstrap_group = OFF"
  await group_online
}

start_group() {
  [ -n "$number" ] || { start group1; start group2; start group3; return; }
  alive "$dir" || launch_group
  announce "$(mysql_dsn)"
}
