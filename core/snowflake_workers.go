package core

import "fmt"

// Workers confines the worker ids that a generator may lease. The zero value
// allows all that the layout has. In code, make one with [WorkerRange], [DataCenter]
// or [PinWorker]; in a configuration file, see [Workers.UnmarshalText].
type Workers struct {
	// DataCenter and Worker are for decoders that fill a struct field by field, as
	// Viper does with {datacenter: 2}. Worker alone is a whole worker id.
	DataCenter *int64 `json:",omitempty" yaml:",omitempty" toml:",omitempty"`
	Worker     *int64 `json:",omitempty" yaml:",omitempty" toml:",omitempty"`

	kind workersKind
	a, b int64
}

type workersKind int

const (
	allWorkers workersKind = iota
	workerRange
	oneDataCenter
	oneWorker
)

// WorkerRange allows the worker ids first through last. A range of one is a pin.
func WorkerRange(first, last int64) Workers {
	return Workers{kind: workerRange, a: first, b: last}
}

// DataCenter allows the worker ids of one data centre.
func DataCenter(dataCenter int64) Workers { return Workers{kind: oneDataCenter, a: dataCenter} }

// PinWorker allows one worker of one data centre. Layouts without data centre
// bits have only data centre 0.
func PinWorker(dataCenter, worker int64) Workers {
	return Workers{kind: oneWorker, a: dataCenter, b: worker}
}

// fromFields returns what the exported fields say, if one is set.
func (w Workers) fromFields() Workers {
	switch {
	case w.DataCenter != nil && w.Worker != nil:
		return PinWorker(*w.DataCenter, *w.Worker)
	case w.DataCenter != nil:
		return DataCenter(*w.DataCenter)
	case w.Worker != nil:
		return WorkerRange(*w.Worker, *w.Worker)
	default:
		return w
	}
}

func (w Workers) resolve(l Layout) (first, last int64, err error) {
	w = w.fromFields()
	switch w.kind {
	case workerRange:
		for _, id := range [...]int64{w.a, w.b} {
			if err := l.checkWorkerID(id); err != nil {
				return 0, 0, err
			}
		}
		if w.a > w.b {
			return 0, 0, fmt.Errorf("%w: the range %d to %d is empty", ErrInvalidWorker, w.a, w.b)
		}
		return w.a, w.b, nil
	case oneDataCenter:
		first, err = l.WorkerID(w.a, 0)
		return first, first | mask(l.WorkerBits-l.DataCenterBits), err
	case oneWorker:
		first, err = l.WorkerID(w.a, w.b)
		return first, first, err
	default:
		return 0, mask(l.WorkerBits), nil
	}
}
