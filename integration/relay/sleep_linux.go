package relay

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// newSleeper returns a sleep for one goroutine that is exact to some microseconds. Go's own timers round a wait up to
// whole milliseconds, which can double a delay of one. A timer of the kernel wakes its reader as a packet would.
func newSleeper() (sleep func(time.Duration), release func()) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return time.Sleep, func() {}
	}
	timer := os.NewFile(uintptr(fd), "timer")
	expirations := make([]byte, 8)
	sleep = func(d time.Duration) {
		if unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) != nil {
			time.Sleep(d)
			return
		}
		_, _ = timer.Read(expirations)
	}
	return sleep, func() { _ = timer.Close() }
}
