//go:build !linux

package relay

import "time"

// newSleeper returns Go's own sleep, which is as exact as the system's poller.
func newSleeper() (sleep func(time.Duration), release func()) { return time.Sleep, func() {} }
