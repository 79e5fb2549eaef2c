// Package zonetests checks that a row's date does not depend on the process's zone, the driver or the way that the row
// was loaded. It is a package of its own because it runs itself again in other zones.
package zonetests
