package statement

import "gorm.io/gorm"

// SavePoint makes several statements fail as one.
type SavePoint struct {
	db          *gorm.DB
	name        string
	needed, set bool
}

// NewSavePoint returns one that is not set yet. Unless it is needed, it never sends anything.
func NewSavePoint(db *gorm.DB, name string, needed bool) *SavePoint {
	return &SavePoint{db: db, name: name, needed: needed}
}

// Set sets it, the first time. A failure is left in the gorm.DB.
func (s *SavePoint) Set() {
	if s.needed && !s.set {
		s.set = s.db.AddError(s.session().SavePoint(s.name).Error) == nil
	}
}

// RollBackUnless undoes what followed Set, unless that succeeded. If it cannot be sure of that, as when the
// context has ended, it rolls back the whole transaction.
func (s *SavePoint) RollBackUnless(succeeded bool) {
	if !s.set || succeeded {
		return
	}
	if s.session().RollbackTo(s.name).Error != nil || s.db.Statement.Context.Err() != nil {
		_ = RollBack(s.db.Statement.ConnPool) // if this fails, the transaction is over already
	}
}

func (s *SavePoint) session() *gorm.DB {
	tx := s.db.Session(&gorm.Session{NewDB: true, Initialized: true})
	tx.Error = nil
	return tx
}
