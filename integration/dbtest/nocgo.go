//go:build !cgo

package dbtest

import "gorm.io/gorm"

func cgoEngines() []Engine { return nil }

func cgoDialector(gorm.ConnPool) gorm.Dialector { panic("no engine has the cgo driver in this build") }
