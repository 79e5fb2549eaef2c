// Package faults tests idgen with real processes and real servers that are
// killed, frozen and cut off. docs/guarantees.md describes each run.
package faults
