package entcode

import (
	"reflect"
	"sync/atomic"
	"unsafe"

	"entgo.io/ent/dialect"
)

// Unwrap returns the driver beneath ent's own wrappers, which are its debug driver
// and a generated client's transaction. tx is the transaction that it passed, or nil.
func Unwrap(drv dialect.Driver) (root dialect.Driver, tx dialect.Tx) {
	switch drv := drv.(type) {
	case *dialect.DebugDriver:
		return Unwrap(drv.Driver)
	case dialect.Tx:
		if v := reflect.Indirect(reflect.ValueOf(drv)); v.CanAddr() && isTxDriver(v.Type()) {
			root, _ = Unwrap(*(*dialect.Driver)(unsafe.Pointer(v.Field(0).UnsafeAddr())))
			return root, *(*dialect.Tx)(unsafe.Pointer(v.Field(1).UnsafeAddr()))
		}
		tx = drv
	}
	return drv, tx
}

// lastTxDriver spares each row of a bulk the look at the type's name and fields.
var lastTxDriver atomic.Value

func isTxDriver(t reflect.Type) bool {
	if lastTxDriver.Load() == t {
		return true
	}
	is := t.Name() == "txDriver" && t.Kind() == reflect.Struct && t.NumField() >= 2 &&
		t.Field(0).Type == reflect.TypeFor[dialect.Driver]() && t.Field(1).Type == reflect.TypeFor[dialect.Tx]()
	if is {
		lastTxDriver.Store(t)
	}
	return is
}
