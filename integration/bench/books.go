package main

import (
	"context"
	"fmt"

	entsql "entgo.io/ent/dialect/sql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/entdb/ent"
	entdraft "github.com/idgen/idgen/integration/entdb/ent/draft"
	entinvoice "github.com/idgen/idgen/integration/entdb/ent/invoice"
)

// books is one way to keep the tables invoices and drafts, whose numbers are gapless for each tenant.
type books interface {
	fmt.Stringer
	// create inserts an invoice for each element of tenants.
	create(tenants ...int64)
	// importInvoices inserts invoices that have the numbers from 1 to count.
	importInvoices(tenant int64, count int)
	// assign numbers one stored draft, and assignAll those with a run of keys.
	assign(tenant, key int64)
	assignAll(tenant int64, keys []int64)
	peek(tenant int64)
	// audit reads all of a tenant's invoices.
	audit(tenant int64)
	// lockCounter is a query that locks the counter of a tenant's invoices or drafts.
	lockCounter(biz string, tenant int64) string
}

// books makes the tables, and returns the way by hand and then those through idgen.
func (s *site) books(groupAssign bool) []books {
	check(s.ent(s.entDriver(s.nearby), enthook.Config{}).Schema.Create(context.Background()))
	db, ids := s.farGORM(gormplugin.Config{GroupAssign: groupAssign})
	client := s.ent(s.farEnt(), enthook.Config{GroupAssign: groupAssign})
	return []books{handBooks{s, s.farPool()}, gormBooks{db: db, ids: ids}, entBooks{client: client}}
}

func (s *site) farGORM(cfg gormplugin.Config) (*gorm.DB, *gormplugin.Plugin) {
	db, ids := must(gorm.Open(s.Dialector(s.farPool()), &gorm.Config{Logger: logger.Discard})), gormplugin.New(cfg)
	check(db.Use(ids))
	s.atEnd(ids.Close)
	return db, ids
}

func (s *site) farEnt() *entsql.Driver { return entsql.OpenDB(string(s.Dialect), s.farPool()) }

// idgenCounters is what the ways through idgen share.
type idgenCounters struct{}

func (idgenCounters) lockCounter(biz string, tenant int64) string {
	return fmt.Sprintf("SELECT 1 FROM id_gapless WHERE counter = '%s,,%d' FOR UPDATE", biz, tenant)
}

func checkAudit(audit core.Audit, err error) {
	if check(err); !audit.OK() {
		check(fmt.Errorf("the audit has findings: %v", audit))
	}
}

// GORM's models of ent's Invoice and Draft.
type (
	invoice struct {
		ID     int64 `idgen:"snowflake"`
		Tenant int64
		Number int64 `idgen:"gapless,biz=invoice,per=Tenant"`
	}
	draft struct {
		ID     int64 `idgen:"snowflake"`
		Tenant int64
		Number *int64 `idgen:"gapless,deferred,biz=draft,per=Tenant"`
	}
)

type gormBooks struct {
	idgenCounters
	db  *gorm.DB
	ids *gormplugin.Plugin
}

func (gormBooks) String() string { return "GORM" }

func (b gormBooks) create(tenants ...int64) {
	rows := make([]invoice, len(tenants))
	for i := range rows {
		rows[i].Tenant = tenants[i]
	}
	check(b.db.Create(rows).Error)
}

func (b gormBooks) importInvoices(tenant int64, count int) {
	rows := make([]invoice, count)
	for i := range rows {
		rows[i] = invoice{Tenant: tenant, Number: int64(i + 1)}
	}
	check(b.db.WithContext(core.WithImport(context.Background())).Create(rows).Error)
}

func (b gormBooks) assign(tenant, key int64) {
	check(b.ids.Assign(b.db, &draft{ID: key, Tenant: tenant}, "Number"))
}

func (b gormBooks) assignAll(tenant int64, keys []int64) {
	rows := make([]draft, len(keys))
	for i := range rows {
		rows[i] = draft{ID: keys[i], Tenant: tenant}
	}
	check(b.ids.Assign(b.db, rows, "Number"))
}

func (b gormBooks) peek(tenant int64) { must(b.ids.Peek(b.db, &invoice{Tenant: tenant}, "Number")) }

func (b gormBooks) audit(tenant int64) {
	checkAudit(b.ids.Audit(b.db.Where("tenant = ?", tenant), &invoice{}, "Number"))
}

type entBooks struct {
	idgenCounters
	client *ent.Client
}

func (entBooks) String() string { return "ent" }

func (b entBooks) create(tenants ...int64) {
	if len(tenants) == 1 {
		check(b.client.Invoice.Create().SetTenant(tenants[0]).Exec(context.Background()))
		return
	}
	check(b.client.Invoice.MapCreateBulk(tenants, func(c *ent.InvoiceCreate, i int) {
		c.SetTenant(tenants[i])
	}).Exec(context.Background()))
}

func (b entBooks) importInvoices(tenant int64, count int) {
	check(b.client.Invoice.MapCreateBulk(make([]bool, count), func(c *ent.InvoiceCreate, i int) {
		c.SetTenant(tenant).SetNumber(int64(i + 1))
	}).Exec(core.WithImport(context.Background())))
}

func (b entBooks) assign(_, key int64) {
	check(b.client.Draft.UpdateOneID(key).AssignNumber().Exec(context.Background()))
}

func (b entBooks) assignAll(_ int64, keys []int64) {
	check(b.client.Draft.Update().Where(entdraft.IDGTE(keys[0]), entdraft.IDLTE(keys[len(keys)-1])).
		AssignNumber().Exec(context.Background()))
}

func (b entBooks) peek(tenant int64) {
	must(b.client.Invoice.PeekNumber(context.Background(), &ent.Invoice{Tenant: tenant}))
}

func (b entBooks) audit(tenant int64) {
	checkAudit(b.client.Invoice.AuditNumber(context.Background(), entinvoice.Tenant(tenant)))
}

// entByUpdate assigns with Update in place of UpdateOne, which reads its entity while the counter is locked.
type entByUpdate struct{ books }

func (entByUpdate) String() string { return "ent's Update" }

func (b entByUpdate) assign(tenant, key int64) { b.assignAll(tenant, []int64{key}) }
