//go:build !unix

package faults

import (
	"syscall"
	"testing"
)

// Tests call needUnix before they would send these.
const stopSignal, continueSignal = syscall.Signal(0), syscall.Signal(0)

func needUnix(t *testing.T) {
	t.Helper()
	t.Skip("this test needs Unix signals and a shell")
}

func ownGroup() *syscall.SysProcAttr { return nil }
