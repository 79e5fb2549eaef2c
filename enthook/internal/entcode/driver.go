package entcode

import (
	"reflect"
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
		if v := reflect.Indirect(reflect.ValueOf(drv)); v.CanAddr() && isTxDriver(v) {
			root, _ = Unwrap(*(*dialect.Driver)(unsafe.Pointer(v.Field(0).UnsafeAddr())))
			return root, *(*dialect.Tx)(unsafe.Pointer(v.Field(1).UnsafeAddr()))
		}
		tx = drv
	}
	return drv, tx
}

func isTxDriver(v reflect.Value) bool {
	return v.Type().Name() == "txDriver" && v.Kind() == reflect.Struct && v.NumField() >= 2 &&
		v.Field(0).Type() == reflect.TypeFor[dialect.Driver]() && v.Field(1).Type() == reflect.TypeFor[dialect.Tx]()
}
