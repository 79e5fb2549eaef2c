package adapter

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// This file and assign.go have what can be done with a number apart from a create.

// Numbered returns the segment or gapless field beside the key that name means, as Go or its column spells it.
// The name of a text means its number.
func (m *Model) Numbered(name string) (*tagged.Field, error) {
	f, err := m.fieldNamed(name)
	if err == nil && f.Of != nil {
		f = f.Of
	}
	if err == nil && (f.Key || f.Biz == "") {
		return nil, f.Invalid("a key or a snowflake is given only when its row is created; name a segment or gapless field " +
			"beside the key")
	}
	return f, err
}

func (m *Model) fieldNamed(name string) (*tagged.Field, error) {
	column := tagged.Find(m.columns, strings.TrimSpace(name))
	if column < 0 {
		model, _, _ := strings.Cut(m.columns[0].Name, ".")
		return nil, fmt.Errorf("%s: %w: it has no field or column %q", model, core.ErrInvalidTag, name)
	}
	at := slices.IndexFunc(m.Fields, func(f *tagged.Field) bool { return f.Index == column })
	if at < 0 {
		return nil, m.columns[column].Invalid("it has no idgen tag; name a field that has one")
	}
	return m.Fields[at], nil
}

// Peek returns the text that st's one row would get now, in f or in f's first text. It writes and locks nothing.
func (m *Model) Peek(ctx context.Context, st *Statement, f *tagged.Field) (string, error) {
	w, s, err := m.counterOfRow(ctx, st, f, "Peek")
	if err != nil {
		return "", err
	}
	shown, call := w, w.Call(st, s)
	if len(f.Texts) > 0 {
		shown = w.forText(f.Texts[0])
		if call.Row, err = shown.ReadRow(tagged.GetterOf(st.Rows, 0), s.At); err != nil {
			return "", err
		}
	}
	text, err := shown.Series.Peek(w.InTx(ctx, st), call)
	return text, f.Named(err)
}

// SetNext makes n the next number of the counter of st's one row, unless a stored row has n or more.
// st must be in a transaction.
func (m *Model) SetNext(ctx context.Context, st *Statement, f *tagged.Field, n int64) error {
	w, s, err := m.counterOfRow(ctx, st, f, "SetNext")
	if err != nil {
		return err
	}
	if n > 0 {
		if err := w.CheckFit(w.Encode(s.Row, n)); err != nil {
			return err
		}
	}
	return f.Named(w.SetNext(ctx, st, s, n))
}

// Audit compares the numbers in st's table with each other and with their counters. where, which may be "", chooses
// the counters; its placeholders count from 1.
func (m *Model) Audit(
	ctx context.Context, st *Statement, f *tagged.Field, where string, args []any,
) (core.Audit, error) {
	w, err := m.gaplessWriter(ctx, st, f, "Audit")
	if err != nil {
		return core.Audit{}, err
	}
	result, err := w.Audit(ctx, st, where, args)
	return result, f.Named(err)
}

func (m *Model) counterOfRow(
	ctx context.Context,
	st *Statement, f *tagged.Field,
	verb string,
) (w writer, s tagged.Scope, err error) {
	if w, err = m.gaplessWriter(ctx, st, f, verb); err != nil {
		return w, s, err
	}
	if st.Rows.Len() != 1 {
		return w, s, fmt.Errorf("%s: %w: %s takes one row, not %d", f.Name, core.ErrUnsupported, verb, st.Rows.Len())
	}
	if err = w.checkUsable(); err != nil {
		return w, s, err
	}
	get := tagged.GetterOf(st.Rows, 0)
	row, err := w.ReadRow(get, w.Now())
	if err != nil {
		return w, s, err
	}
	return w, w.ScopeOf(row, get), nil
}

func (m *Model) gaplessWriter(ctx context.Context, st *Statement, f *tagged.Field, verb string) (writer, error) {
	if !f.IsGapless() {
		return writer{}, fmt.Errorf("%s: %w: %s is for gapless fields; each process has its own next segment number, "+
			"and gaps between them are normal", f.Name, core.ErrUnsupported, verb)
	}
	return m.writerFor(ctx, st, f)
}
