package statement

import (
	"cmp"
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
)

// KeepDriverErrors turns TranslateError off for db until restore is called, since a translation drops the
// driver's error, whose code tells what has become of the transaction.
func KeepDriverErrors(db *gorm.DB) (restore func()) {
	config := db.Config
	if !config.TranslateError {
		return func() {}
	}
	private := *config
	private.TranslateError = false
	db.Config = &private
	return func() { db.Config = config }
}

// ReplaceError puts err in the place of the driver's error that [KeepDriverErrors] has kept, which err is or wraps.
// The result matches what TranslateError would have made of that. A taken id always matches gorm.ErrDuplicatedKey.
func ReplaceError(db *gorm.DB, err error) {
	cause := db.Error
	var alsoIs error
	if translator, ok := db.Dialector.(gorm.ErrorTranslator); ok && db.TranslateError && !errors.Is(cause, err) {
		alsoIs = translator.Translate(cause)
	}
	if errors.Is(err, core.ErrIDTaken) {
		alsoIs = gorm.ErrDuplicatedKey
	}
	if alsoIs != nil && !errors.Is(err, alsoIs) {
		err = fmt.Errorf("%w (%w)", err, alsoIs)
	}
	db.Error = nil
	_ = db.AddError(err) // which translates the driver's own error
}

// KeepFirstError runs the step that ends GORM's default transaction. If that was rolled back already,
// GORM adds sql.ErrTxDone in such a way that the statement's own error no longer matches anything.
func KeepFirstError(db *gorm.DB, step func(*gorm.DB)) {
	first := db.Error
	step(db)
	if first != nil && !errors.Is(db.Error, first) {
		db.Error = fmt.Errorf("%w; %w", first, cmp.Or(errors.Unwrap(db.Error), db.Error))
	}
}
