package sqldialect

import (
	"cmp"
	"reflect"
)

// This file finds a driver's error by the fields and methods of its type, since no driver may be imported.
// integration/storetests/dialect_test.go checks it against each driver.

// driverError is what a database has reported.
type driverError struct {
	// number is MySQL's error number, or SQLite's extended result code.
	number int
	// state is the SQLSTATE, if there is one.
	state string
	// index is the constraint that was violated, and routine the function of the server that complained.
	index, routine string
	// message is in the server's language, and may quote a user's values.
	message string
}

// findDriverError returns the first error in err's tree that read recognises.
func findDriverError(err error, read func(error) (driverError, bool)) (driverError, bool) {
	if err == nil || read == nil {
		return driverError{}, false
	}
	if found, ok := read(err); ok {
		found.message = err.Error()
		return found, true
	}
	switch wrapper := err.(type) { //nolint:errorlint // this is the walk of the tree
	case interface{ Unwrap() error }:
		return findDriverError(wrapper.Unwrap(), read)
	case interface{ Unwrap() []error }:
		for _, wrapped := range wrapper.Unwrap() {
			if found, ok := findDriverError(wrapped, read); ok {
				return found, true
			}
		}
	}
	return driverError{}, false
}

// readMySQLError knows go-sql-driver/mysql.
func readMySQLError(err error) (found driverError, ok bool) {
	number := field(err, "Number")
	if number.Kind() != reflect.Uint16 {
		return found, false
	}
	if state := field(err, "SQLState"); state.IsValid() {
		code, _ := state.Interface().([5]byte)
		found.state = string(code[:])
	}
	found.number = int(number.Uint())
	return found, true
}

// readPostgresError knows pgx and lib/pq.
func readPostgresError(err error) (driverError, bool) {
	coded, ok := err.(interface{ SQLState() string })
	if !ok {
		return driverError{}, false
	}
	text := func(name string) string {
		if value := field(err, name); value.Kind() == reflect.String {
			return value.String()
		}
		return ""
	}
	index := cmp.Or(text("ConstraintName"), text("Constraint"))
	return driverError{state: coded.SQLState(), index: index, routine: text("Routine")}, true
}

// readSQLiteError knows modernc.org/sqlite and glebarez/go-sqlite by a method, mattn/go-sqlite3 by a field,
// and ncruces/go-sqlite3 by a method whose result has a type of its own.
func readSQLiteError(err error) (driverError, bool) {
	if coded, ok := err.(interface{ Code() int }); ok {
		return driverError{number: coded.Code()}, true
	}
	if code := field(err, "ExtendedCode"); code.CanInt() {
		return driverError{number: int(code.Int())}, true
	}
	if get := reflect.ValueOf(err).MethodByName("ExtendedCode"); get.IsValid() && get.Type().NumIn() == 0 {
		if code := get.Call(nil); len(code) == 1 && code[0].CanUint() {
			return driverError{number: int(code[0].Uint())}, true
		}
	}
	return driverError{}, false
}

// field returns an exported field of v's own struct. It is invalid if there is none.
func field(v any, name string) reflect.Value {
	if value := reflect.Indirect(reflect.ValueOf(v)); value.Kind() == reflect.Struct {
		if found, ok := value.Type().FieldByName(name); ok && len(found.Index) == 1 {
			return value.Field(found.Index[0])
		}
	}
	return reflect.Value{}
}
