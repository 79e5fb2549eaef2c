package sqldialect

import (
	"context"
	"database/sql"
	"strings"
)

// mysqlListing is one kind of catalog row, in the two ways that MySQL offers it. Both give columns of the same names.
type mysqlListing struct {
	// ofMany is a query of information_schema up to its WHERE, and order is what follows that.
	ofMany, order string
	// ofOne goes before a table's name.
	ofOne string
}

var (
	mysqlColumns = mysqlListing{
		ofMany: "SELECT table_schema, table_name, column_name AS `field`, column_type AS `type`, is_nullable AS `null`, " +
			"collation_name AS `collation`, extra FROM information_schema.columns",
		ofOne: "SHOW FULL COLUMNS FROM ",
	}
	mysqlIndexes = mysqlListing{
		ofMany: "SELECT table_schema, table_name, index_name AS key_name, non_unique, column_name " +
			"FROM information_schema.statistics",
		order: " ORDER BY index_name <> 'PRIMARY', non_unique, index_name, seq_in_index",
		ofOne: "SHOW INDEX FROM ",
	}
)

// each visits the rows of tables. information_schema lists a schema's tables in one query, but it leaves out temporary
// ones, and a proxy may show other schemas there than a statement reaches. So SHOW is asked about each table that it
// has left out, and about a single one. split tells a name's parts as the catalog spells them.
func (l mysqlListing) each(
	ctx context.Context, conn Conn, tables []*Table,
	split func(name string) (schemaName, bare string), visit func(*Table, catalogRow),
) error {
	bySchema, listed := map[string]map[string]*Table{}, map[*Table]bool{}
	for _, t := range tables {
		schemaName, bare := split(t.Name)
		if bySchema[schemaName] == nil {
			bySchema[schemaName] = map[string]*Table{}
		}
		bySchema[schemaName][bare] = t
	}
	for schemaName, byName := range bySchema {
		if len(byName) == 1 {
			continue
		}
		args := []any{schemaName}
		for bare := range byName {
			args = append(args, bare)
		}
		where := " WHERE table_schema = ? AND table_name IN (?" + strings.Repeat(", ?", len(byName)-1) + ")"
		err := eachCatalogRow(ctx, conn, l.ofMany+where+l.order, args, func(row catalogRow) {
			// The server may have compared the names without regard to case.
			if t := byName[row["table_name"]]; t != nil && row["table_schema"] == schemaName {
				listed[t] = true
				visit(t, row)
			}
		})
		if err != nil {
			return err
		}
	}
	for _, t := range tables {
		if listed[t] {
			continue
		}
		err := show(ctx, conn, l.ofOne+t.Name, func(row catalogRow) { visit(t, row) })
		if reported, _ := findDriverError(err, readMySQLError); err != nil && classifyMySQL(reported) != MissingTable {
			return err
		}
	}
	return nil
}

func readMySQLTables(ctx context.Context, conn Conn, tables []*Table) error {
	variables, err := mysqlVariables(ctx, conn, "hostname", "port", "lower_case_table_names")
	if err != nil {
		return err
	}
	database, err := currentMySQLDatabase(ctx, conn)
	if err != nil {
		return err
	}
	split := func(name string) (schemaName, bare string) {
		if schemaName, bare = SplitName(name); schemaName == "" {
			schemaName = database
		}
		if folds := variables["lower_case_table_names"]; folds == "1" || folds == "2" {
			return strings.ToLower(schemaName), strings.ToLower(bare)
		}
		return schemaName, bare
	}
	backquotes := Dialect{quote: "`"}
	err = mysqlColumns.each(ctx, conn, tables, split, func(t *Table, row catalogRow) {
		c := parseColumn(row["type"])
		c.Name, c.NotNull, c.Computed = row["field"], row["null"] == "NO", strings.Contains(row["extra"], " GENERATED")
		c.Collation, c.FoldsCase = row["collation"], strings.HasSuffix(row["collation"], "_ci")
		c.MayHaveSequence = strings.Contains(row["extra"], "auto_increment")
		t.Columns[strings.ToLower(c.Name)] = c
	})
	for _, t := range tables {
		if len(t.Columns) == 0 {
			continue
		}
		schemaName, bare := split(t.Name)
		t.Name, t.Schema = backquotes.Quote(schemaName)+"."+backquotes.Quote(bare), schemaName
		t.Server = mysqlServerIn(variables)
		t.MayHaveTriggers = true // the catalog hides them from an account without the right TRIGGER
	}
	return err
}

func readMySQLIndexes(ctx context.Context, conn Conn, tables []*Table) error {
	return mysqlIndexes.each(ctx, conn, tables, SplitName, func(t *Table, row catalogRow) {
		name := row["key_name"]
		t.addIndexPart(Index{
			Name: name, Unique: row["non_unique"] == "0", Primary: name == "PRIMARY", Columns: []string{row["column_name"]},
		})
	})
}

func currentMySQLDatabase(ctx context.Context, conn Conn) (string, error) {
	var database sql.NullString
	err := ScanRow(ctx, conn, "SELECT DATABASE()", nil, &database)
	return database.String, err
}

func readMySQLServer(ctx context.Context, conn Conn) (string, error) {
	variables, err := mysqlVariables(ctx, conn, "hostname", "port")
	return mysqlServerIn(variables), err
}

func mysqlServerIn(variables map[string]string) string {
	return variables["hostname"] + ":" + variables["port"]
}

// mysqlVariables leaves out those that the server does not have. It writes no @, at which ProxySQL would
// stop sharing the connection.
func mysqlVariables(ctx context.Context, conn Conn, names ...string) (map[string]string, error) {
	variables := map[string]string{}
	query := "SHOW VARIABLES WHERE Variable_name IN ('" + strings.Join(names, "', '") + "')"
	err := show(ctx, conn, query, func(row catalogRow) { variables[row["variable_name"]] = row["value"] })
	return variables, err
}

// catalogRow has a row's values by the lower-case names of its columns, whose number and case differ between versions.
type catalogRow map[string]string

func show(ctx context.Context, conn Conn, statement string, visit func(catalogRow)) error {
	return eachCatalogRow(ctx, conn, statement, nil, visit)
}

func eachCatalogRow(ctx context.Context, conn Conn, query string, args []any, visit func(catalogRow)) error {
	return EachRow(ctx, conn, query, args, func(rows *sql.Rows) error {
		names, err := rows.Columns()
		if err != nil {
			return err
		}
		texts, dest := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range dest {
			dest[i] = &texts[i]
		}
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		row := make(catalogRow, len(names))
		for i, name := range names {
			row[strings.ToLower(name)] = texts[i].String
		}
		visit(row)
		return nil
	})
}
