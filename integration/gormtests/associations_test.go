package gormtests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/integration/dbtest"
)

func eachBlog(t *testing.T, test func(t *testing.T, a *app)) {
	each(t, nil, func(t *testing.T, a *app) {
		models := []any{&Post{}, &Cover{}, &Comment{}, &Subscription{}}
		require.NoError(t, a.SetupJoinTable(&Post{}, "Readers", &Subscription{}))
		if a.prepared {
			require.NoError(t, a.ids.Prepare(t.Context(), &Post{}))
		}
		require.NoError(t, a.AutoMigrate(models...))
		test(t, a)
	})
}

func newPost(name string) *Post {
	return &Post{
		Name: name, Author: &Author{Name: name}, Cover: &Cover{Name: name},
		Comments: []Comment{{Name: name + "1"}, {Name: name + "2"}},
		Labels:   []*Label{{Name: name + "1"}, {Name: name + "2"}},
		Readers:  []Reader{{Name: name + "1"}, {Name: name + "2"}},
	}
}

// linked checks a post, and every row that it refers to or that refers to it.
func (a *app) linked(t *testing.T, p *Post) {
	t.Helper()
	column := func(query string) []int64 { return dbtest.Column[int64](t, a.pool, fmt.Sprintf(query, p.ID)) }
	a.stored(t, "posts", p.Name, p.ID)
	a.stored(t, "authors", p.Author.Name, p.Author.ID)
	assert.Equal(t, []int64{p.Author.ID}, column("SELECT author_id FROM posts WHERE id = %d"))
	a.stored(t, "covers", p.Cover.Name, p.Cover.ID)
	assert.Equal(t, []int64{p.Cover.ID}, column("SELECT id FROM covers WHERE post_id = %d"))
	var comments, labels, readers []int64
	for _, c := range p.Comments {
		a.stored(t, "comments", c.Name, c.ID)
		comments = append(comments, c.ID)
	}
	for _, l := range p.Labels {
		a.stored(t, "labels", l.Name, l.ID)
		labels = append(labels, l.ID)
	}
	for _, r := range p.Readers {
		a.stored(t, "readers", r.Name, r.ID)
		readers = append(readers, r.ID)
	}
	assert.ElementsMatch(t, comments, column("SELECT id FROM comments WHERE owner_type = 'posts' AND owner_id = %d"))
	assert.ElementsMatch(t, labels, column("SELECT label_id FROM post_labels WHERE post_id = %d"))
	assert.ElementsMatch(t, readers, column("SELECT reader_id FROM subscriptions WHERE id >= 9000 AND post_id = %d"))
}

func TestEveryKindOfAssociation(t *testing.T) {
	eachBlog(t, func(t *testing.T, a *app) {
		posts := []*Post{newPost("a"), newPost("b"), newPost("c"), newPost("d")}
		ok(t, a.Create(posts[0]))
		ok(t, a.Create(posts[1:3]))
		ok(t, a.Session(&gorm.Session{FullSaveAssociations: true}).Create(posts[3]))
		posts[0].Comments = append(posts[0].Comments, Comment{Name: "late"})
		posts[0].Readers = append(posts[0].Readers, Reader{Name: "late"})
		ok(t, a.Save(posts[0]))
		for _, p := range posts {
			a.linked(t, p)
		}
		assert.NotContains(t, dbtest.Column[string](t, a.pool, "SELECT business_type FROM id_segment"), "post_labels")
	})
}

func TestAppendAndReplace(t *testing.T) {
	eachBlog(t, func(t *testing.T, a *app) {
		p, more := newPost("a"), newPost("b")
		ok(t, a.Create(p))
		association := func(name string) *gorm.Association { return a.Model(p).Association(name) }
		require.NoError(t, association("Comments").Append(&more.Comments[0]))
		require.NoError(t, association("Labels").Append(more.Labels))
		require.NoError(t, association("Readers").Replace(more.Readers))
		require.NoError(t, association("Cover").Replace(more.Cover))
		require.NoError(t, association("Author").Replace(more.Author))
		assert.Len(t, p.Labels, 4)
		a.linked(t, p)
		a.stored(t, "comments", "b1", more.Comments[0].ID)
	})
}

func TestManyToManyWithAnExistingName(t *testing.T) {
	eachBlog(t, func(t *testing.T, a *app) {
		ok(t, a.Create(newPost("a")))
		x, y := newPost("x"), newPost("y")
		x.Labels = []*Label{{Name: "new"}, {Name: "a2"}, {Name: "x"}}
		y.Labels = []*Label{{Name: "a1"}, {Name: "new"}}
		ok(t, a.Create([]*Post{x, y}))
		a.linked(t, x)
		a.linked(t, y)
	})
}

func TestNewStructSharedByTwoParents(t *testing.T) {
	eachBlog(t, func(t *testing.T, a *app) {
		for _, full := range []bool{false, true} {
			x, y, z := newPost(fmt.Sprint("x", full)), newPost(fmt.Sprint("y", full)), newPost(fmt.Sprint("z", full))
			y.Author, y.Labels[0] = x.Author, x.Labels[1]
			ok(t, a.Session(&gorm.Session{FullSaveAssociations: full}).Create([]*Post{x, y, z}))
			a.linked(t, x)
			a.linked(t, y)
			a.linked(t, z)
		}
	})
}

func TestChildrenCostNoRead(t *testing.T) {
	each(t, orderModels(), func(t *testing.T, a *app) {
		ok(t, a.Create(newOrder("first")))
		ok(t, a.Create(&Item{Name: "leases outside a transaction", OrderID: firstID}))
		assert.Empty(t, notInserts(a.sent.during(func() { ok(t, a.Create(newOrder("second"))) })))
	})
}
