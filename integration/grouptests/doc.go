// Package grouptests runs Config.GroupAssign on real servers.
package grouptests
