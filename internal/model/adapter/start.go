package adapter

import (
	"context"
	"errors"

	"github.com/idgen/idgen/internal/model/adopt"
)

// Target is a model with the table that it is checked against.
type Target struct {
	Model *Model
	// Table is quoted, as a statement names it.
	Table string
}

// Start is a program's start, once its models have passed [Source.Check].
type Start struct {
	targets []Target
	survey  *adopt.Survey
}

// Check reports all at once the columns, indexes and stored snowflakes that do not suit their tags, and the foreign
// keys that are narrower than their parents. What a table lacks so far is judged as its model declares it. From now
// on, a new counter reads these tables.
//
// It reads on the connection of st, whose table and rows do not matter. More targets take no more round trips.
func (s *Source) Check(ctx context.Context, st *Statement, targets []Target) (*Start, error) {
	var wanted []adopt.Target
	for _, target := range targets {
		if err := target.Model.PrepareGapless(ctx); err != nil {
			return nil, err
		}
		wanted = append(wanted, adopt.Target{Tables: target.Model.tables, Name: target.Table})
	}
	survey, err := s.adopter.Survey(ctx, st, wanted)
	if err != nil {
		return nil, err
	}
	var faults []error
	for i, t := range survey.Tables {
		for _, c := range t.Tagged {
			faults = append(faults, c.FaultAfterMigration(), c.Named(survey.CheckOrder(ctx, c)))
		}
		columns := targets[i].Model.columns
		for j := range columns {
			if c := &columns[j]; c.Parent != nil {
				faults = append(faults, c.CheckReference(t.Name, t.Stored[j], s.config.Layout))
			}
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	return &Start{targets, survey}, nil
}

// Finish makes what the first creates would otherwise have to: idgen's tables, new counters and a lease. It comes apart
// from [Source.Check], so that nothing is stored for a program in which the ORM's side finds a fault of its own.
func (start *Start) Finish(ctx context.Context) error {
	for _, target := range start.targets {
		if err := target.Model.createGaplessTable(ctx); err != nil {
			return err
		}
	}
	start.survey.RecordTables(ctx)
	return start.survey.PrepareCounters(ctx)
}
