package leafdao

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

const (
	// postgresBegin has the server end the transaction of a process that freezes.
	postgresBegin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'"
	// postgresDurable turns synchronous_commit on for one transaction: a crash of the
	// server must not lose a reservation that it has confirmed.
	postgresDurable = "set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)"
	// postgresIdentity is the cluster and its timeline, which each promotion raises. A standby has none.
	postgresIdentity = "CASE WHEN pg_is_in_recovery() THEN '' ELSE 'cluster ' || (SELECT system_identifier FROM pg_control_system()) " +
		"|| ' timeline ' || left(pg_walfile_name(pg_current_wal_lsn()), 8) END"
	postgresSessionAge = "SELECT COALESCE(MAX(EXTRACT(EPOCH FROM clock_timestamp() - backend_start)), 0)::float8 " +
		"FROM pg_stat_activity WHERE pid = pg_backend_pid()"
)

func postgresDialect() dialect {
	return dialect{
		numbered:      true,
		quote:         `"`,
		classify:      classifyPostgres,
		begin:         postgresBegin,
		skipDuplicate: " ON CONFLICT (%s) DO NOTHING",
		nowMillis:     "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
		timestamp:     "CURRENT_TIMESTAMP",
		maybeEmpty:    "?",

		// A COMMIT alone would put a warning in the server's log each time.
		commitIfOpen: "BEGIN; COMMIT",
		addToCounter: addToPostgresCounter,
		schemasWithTable: "SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace " +
			"WHERE relname = ? AND relkind IN ('r', 'p', 'v', 'f') ORDER BY 1",
		sessionAge: postgresSessionAge,
		inspect:    inspectPostgres,
		ddlHazard:  postgresDDLHazard,
	}
}

func addToPostgresCounter(ctx context.Context, q session, u counterUpdate) (maxID, changed int64, err error) {
	st := u.statement(q, "max_id + ?")
	st.text += " RETURNING max_id"
	values := []any{&maxID}
	if durable := q.call.server.durableResult; durable != "" {
		st.text += ", " + durable
		values = append(values, new(string))
	}
	err = q.committed(ctx, func() error {
		return q.query(ctx, st, func(rows *sql.Rows) error {
			changed++
			return rows.Scan(values...)
		})
	})
	return maxID, changed, err
}

func inspectPostgres(ctx context.Context, q session, tables []*table) (server, error) {
	st := statement{text: "SELECT array_to_json(current_schemas(false))::text, " +
		"(SELECT COALESCE(json_object_agg(relname, nspname), '{}')::text FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace " +
		"WHERE relname IN (?" + strings.Repeat(", ?", len(tables)-1) + ") AND pg_table_is_visible(c.oid)), " +
		"CASE WHEN EXISTS (SELECT 1 FROM pg_settings WHERE name = 'search_path' AND source = 'session') THEN (" + postgresSessionAge + ") ELSE 0 END, " +
		"to_regclass('pg_dist_local_group') IS NOT NULL"}
	for _, t := range tables {
		st.args = append(st.args, t.bare)
	}
	var path, homes []byte
	var age float64
	var citus bool
	if err := q.row(ctx, st, &path, &homes, &age, &citus); err != nil {
		return server{}, err
	}
	srv := server{identity: postgresIdentity, durableResult: postgresDurable}
	if citus {
		// Each node has an identity of its own, and a write to a shared table may call no volatile function.
		srv = server{beforeWrite: postgresBegin + "; SELECT " + postgresDurable}
	}
	srv.pathSetWithin = time.Duration(age * float64(time.Second))
	return srv, errors.Join(json.Unmarshal(path, &srv.searchPath), json.Unmarshal(homes, &srv.homes))
}

func postgresDDLHazard(ctx context.Context, q session, table string) (string, error) {
	var citus, worker bool
	err := q.row(ctx, statement{text: "SELECT to_regclass('pg_dist_local_group') IS NOT NULL"}, &citus)
	if citus {
		err = q.row(ctx, statement{text: "SELECT EXISTS (SELECT 1 FROM pg_dist_local_group WHERE groupid <> 0)"}, &worker)
	}
	if worker {
		return "a table made on a Citus worker is that node's alone; create it on the coordinator, " +
			"and there run SELECT create_reference_table('" + table + "')", err
	}
	return "", err
}

func classifyPostgres(err error) fault {
	var coded interface{ SQLState() string } // pgx and lib/pq
	if !errors.As(err, &coded) {
		return unavailable
	}
	switch state := coded.SQLState(); {
	case state == "42P01":
		return missingTable
	case state == "42P07", state == "42710", state == "23505": // racing CREATE TABLEs give any of these
		return duplicate
	case state == "55P03": // lock_timeout
		return conflict
	case state == "0A000" && isStalePlan(err):
		return conflict
	case state == "55000", state == "XX000": // services that have no write-ahead log of the usual kind
		return notOffered
	default:
		return classifyState(state)
	}
}

// isStalePlan recognises the one failure of a prepared statement after a column's
// type has changed. pgx prepares it anew for the next try.
func isStalePlan(err error) bool { return strings.Contains(err.Error(), "cached plan") }
