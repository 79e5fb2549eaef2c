package writer

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/faults/ledger"
)

type sequence interface {
	Next(context.Context) (int64, error)
	Fill(context.Context, []int64) error
}

// tickets is one tenant's numbers. The tenant is in their high bits, so that one audit covers all tenants.
type tickets struct {
	series *core.Series
	row    core.Row
	offset int64
}

func newTickets(generator *core.Generator, tenant int64) tickets {
	tag, err := core.ParseTag("segment,biz=ticket,per=Tenant")
	must(err)
	series, err := generator.Series(tag)
	must(err)
	return tickets{series, core.Row{Per: []core.Value{{Text: strconv.FormatInt(tenant, 10)}}}, tenant << 48}
}

func (t tickets) Next(ctx context.Context) (int64, error) {
	n, err := t.series.Next(ctx, t.row)
	return t.offset + n, err
}

func (t tickets) Fill(ctx context.Context, numbers []int64) error {
	err := t.series.Fill(ctx, t.row, numbers)
	for i := range numbers {
		numbers[i] += t.offset
	}
	return err
}

// drawing returns the task that takes a batch of ids, by Fill and by Next in turn.
// Its context never ends, so only idgen's own bounds keep it from hanging.
func (p *process) drawing(kind ledger.Kind, from sequence, batch int) task {
	buffer := make([]int64, batch)
	var last int64
	var singly bool
	return func(owner int64) error {
		singly = !singly
		ids, err := p.draw(from, buffer, singly)
		for _, id := range ids {
			if id <= last {
				must(fmt.Errorf("id %d came after %d", id, last))
			}
			last = id
		}
		p.record(ledger.Runs(kind, owner, ids)...)
		if err != nil && !outage(err) {
			must(fmt.Errorf("a direct draw failed with no sign of an outage: %w", err))
		}
		return err
	}
}

// draw returns the part of buffer that it filled.
func (p *process) draw(from sequence, buffer []int64, singly bool) ([]int64, error) {
	began := time.Now()
	defer p.update(func(r *Report) {
		if took := time.Since(began); took > r.Slowest {
			r.SlowestAt, r.Slowest = began, took
		}
	})
	if !singly {
		if err := from.Fill(context.Background(), buffer); err != nil {
			return nil, err
		}
		return buffer, nil
	}
	for i := range buffer {
		var err error
		if buffer[i], err = from.Next(context.Background()); err != nil {
			return buffer[:i], err
		}
	}
	return buffer, nil
}
