package entcode

import (
	"reflect"
	"unsafe"

	"entgo.io/ent/dialect"
)

// Unwrap returns the driver beneath ent's own wrappers, which are its debug driver
// and a generated client's transaction, and tells whether it passed a transaction.
func Unwrap(drv dialect.Driver) (root dialect.Driver, inTx bool) {
	switch drv := drv.(type) {
	case *dialect.DebugDriver:
		return Unwrap(drv.Driver)
	case dialect.Tx:
		if v := reflect.Indirect(reflect.ValueOf(drv)); v.CanAddr() && v.Type().Name() == "txDriver" {
			if parent := v.Field(0); parent.Type() == reflect.TypeFor[dialect.Driver]() {
				root, _ = Unwrap(*(*dialect.Driver)(unsafe.Pointer(parent.UnsafeAddr())))
				return root, true
			}
		}
		inTx = true
	}
	return drv, inTx
}
