package enttests

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"sync/atomic"
	"testing"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
)

// row is an owner to create. Its tag is linked through a join table, and its pin through a foreign key.
type row struct {
	slug, body string
	preset     int64
	tag, pin   int
}

// onConflict is what an upsert does about a row with the same slug.
type onConflict string

const (
	fail      onConflict = "" // no upsert
	update    onConflict = "UpdateNewValues"
	ignore    onConflict = "Ignore"
	doNothing onConflict = "DoNothing"
)

// owner runs the same builders on each entity that has the owner mixin. Ids are text.
type owner struct {
	name, table, key string
	text             bool
	one              func(context.Context, *shapes.Client, onConflict, row) (string, error)
	bulk             func(context.Context, *shapes.Client, onConflict, ...row) ([]string, error)
	mapBulk          func(context.Context, *shapes.Client, ...row) ([]string, error)
}

func owners() []owner {
	return []owner{
		newOwner("post", "posts", "id", func(c *shapes.Client) *shapes.PostClient { return c.Post }),
		newOwner("legacy", "legacies", "id", func(c *shapes.Client) *shapes.LegacyClient { return c.Legacy }),
		newOwner("ticket", "tickets", "id", func(c *shapes.Client) *shapes.TicketClient { return c.Ticket }),
		newOwner("ledger", "ledgers", "ledger_key", func(c *shapes.Client) *shapes.LedgerClient { return c.Ledger }),
		newOwner("coin", "coins", "id", func(c *shapes.Client) *shapes.CoinClient { return c.Coin }),
	}
}

type (
	ownerClient[C, B any] interface {
		Create() C
		CreateBulk(...C) B
		MapCreateBulk(any, func(C, int)) B
	}
	creator[C, U, N, ID any] interface {
		SetID(ID) C
		SetSlug(string) C
		SetBody(string) C
		AddTagIDs(...int) C
		AddPinIDs(...int) C
		OnConflict(...entsql.ConflictOption) U
		Save(context.Context) (N, error)
	}
	bulkCreator[U, N any] interface {
		OnConflict(...entsql.ConflictOption) U
		Save(context.Context) ([]N, error)
	}
	resolver[U any] interface {
		UpdateNewValues() U
		Ignore() U
		DoNothing() U
	}
	upserter[U, ID any] interface {
		resolver[U]
		ID(context.Context) (ID, error)
	}
)

func resolve[U resolver[U]](u U, action onConflict) U {
	return map[onConflict]func() U{update: u.UpdateNewValues, ignore: u.Ignore, doNothing: u.DoNothing}[action]()
}

func idsOf[N any](nodes []N, err error) ([]string, error) {
	var ids []string
	for _, node := range nodes {
		ids = append(ids, fmt.Sprint(reflect.ValueOf(node).Elem().FieldByName("ID")))
	}
	return ids, err
}

func newOwner[
	E ownerClient[C, B], C creator[C, U, N, ID], B bulkCreator[BU, N], U upserter[U, ID], BU resolver[BU], N, ID any,
](
	name, table, key string,
	of func(*shapes.Client) E,
) owner {
	text := reflect.TypeFor[ID]().Kind() == reflect.String
	set := func(c C, r row) C {
		c.SetSlug(r.slug)
		if r.preset != 0 {
			var id ID
			if _, err := fmt.Sscan(strconv.FormatInt(r.preset, 10), &id); err != nil {
				panic(err)
			}
			c.SetID(id)
		}
		if r.body != "" {
			c.SetBody(r.body)
		}
		if r.tag != 0 {
			c.AddTagIDs(r.tag).AddPinIDs(r.pin)
		}
		return c
	}
	return owner{
		name: name, table: table, key: key, text: text,
		one: func(ctx context.Context, client *shapes.Client, action onConflict, r row) (string, error) {
			c := set(of(client).Create(), r)
			if action != fail {
				u := resolve(c.OnConflict(entsql.ConflictColumns("slug")), action)
				if !text { // ent has no ID for a string on MySQL
					id, err := u.ID(ctx)
					return fmt.Sprint(id), err
				}
			}
			node, err := c.Save(ctx)
			if err != nil {
				return "", err
			}
			ids, err := idsOf([]N{node}, nil)
			return ids[0], err
		},
		bulk: func(ctx context.Context, client *shapes.Client, action onConflict, rows ...row) ([]string, error) {
			var creators []C
			for _, r := range rows {
				creators = append(creators, set(of(client).Create(), r))
			}
			b := of(client).CreateBulk(creators...)
			if action != fail {
				resolve(b.OnConflict(entsql.ConflictColumns("slug")), action)
			}
			return idsOf(b.Save(ctx))
		},
		mapBulk: func(ctx context.Context, client *shapes.Client, rows ...row) ([]string, error) {
			return idsOf(of(client).MapCreateBulk(rows, func(c C, i int) { set(c, rows[i]) }).Save(ctx))
		},
	}
}

// scene is one owner in one database, with or without a transaction around each write.
type scene struct {
	site
	owner
	client *shapes.Client
	inTx   bool
}

// eachScene runs test on every engine, with and without foreign keys, for every shape of id.
func eachScene(t *testing.T, test func(*testing.T, scene)) {
	for _, foreignKeys := range []bool{true, false} {
		t.Run(fmt.Sprint("foreign keys ", foreignKeys), func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				s := newSite(t, d, enthook.Config{})
				client := s.shapes(t, foreignKeys)
				for _, o := range owners() {
					t.Run(o.name+" in a transaction", func(t *testing.T) { test(t, scene{s, o, client, true}) })
					t.Run(o.name, func(t *testing.T) { test(t, scene{s, o, client, false}) })
				}
			})
		})
	}
}

// write commits even after an error, as a careless caller would.
func write[T any](t *testing.T, s scene, do func(*shapes.Client) (T, error)) (T, error) {
	t.Helper()
	if !s.inTx {
		return do(s.client)
	}
	tx, err := s.client.Tx(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, tx.Commit()) }()
	return do(tx.Client())
}

func (s scene) saveOne(t *testing.T, action onConflict, r row) (string, error) {
	return write(t, s, func(c *shapes.Client) (string, error) { return s.one(t.Context(), c, action, r) })
}

func (s scene) saveBulk(t *testing.T, action onConflict, rows ...row) ([]string, error) {
	return write(t, s, func(c *shapes.Client) ([]string, error) { return s.bulk(t.Context(), c, action, rows...) })
}

// linked returns a row with a new tag and a new pin.
func (s scene) linked(t *testing.T, slug string) row {
	return row{slug: slug, tag: newTag(t, s.client), pin: newTag(t, s.client)}
}

// existing stores a row and returns its slug and id.
func (s scene) existing(t *testing.T) (slug, id string) {
	slug = unique()
	id, err := s.one(t.Context(), s.client, fail, row{slug: slug})
	require.NoError(t, err)
	return slug, id
}

var presets atomic.Int64

// nextPreset counts down from far above the segment ids, so that no row lies just above another's preset.
func nextPreset() int64 { return 1<<30 - 10_000*presets.Add(1) }

func (s scene) links(t *testing.T, r row) (tagged, pinned []string) {
	t.Helper()
	return s.texts(t, "SELECT "+s.name+"_id FROM "+s.name+"_tags WHERE tag_id = ?", r.tag),
		s.texts(t, "SELECT "+s.name+"_pins FROM tags WHERE "+s.name+"_pins IS NOT NULL AND id = ?", r.pin)
}

// assertStored checks in SQL that r's slug has this id, and that its edges lead there.
func (s scene) assertStored(t *testing.T, r row, id string) {
	t.Helper()
	want := []string{id}
	assert.NotContains(t, []string{"", "0"}, id)
	assert.Equal(t, want, s.texts(t, "SELECT "+s.key+" FROM "+s.table+" WHERE slug = ?", r.slug), "the row")
	if r.tag != 0 {
		tagged, pinned := s.links(t, r)
		assert.Equal(t, want, tagged, "the join row")
		assert.Equal(t, want, pinned, "the foreign key")
	}
}

func (s scene) assertAllStored(t *testing.T, rows []row, ids []string) {
	t.Helper()
	require.Len(t, ids, len(rows))
	for i, r := range rows {
		s.assertStored(t, r, ids[i])
	}
}

func (s scene) assertUnlinked(t *testing.T, rows ...row) {
	t.Helper()
	for _, r := range rows {
		tagged, pinned := s.links(t, r)
		assert.Empty(t, tagged, "the join row")
		assert.Empty(t, pinned, "the foreign key")
	}
}
