// Package faults tests idgen with real processes and real servers that are
// killed, frozen and cut off. docs/fault-tests.md describes each run.
package faults
