// Package audittests tests the audit of gapless numbers on real databases.
package audittests
