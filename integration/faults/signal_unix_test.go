//go:build unix

package faults

import (
	"syscall"
	"testing"
)

const stopSignal, continueSignal = syscall.SIGSTOP, syscall.SIGCONT

func needUnix(*testing.T) {}

// ownGroup makes the kernel hang up on a child that is still stopped when the test process dies.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
