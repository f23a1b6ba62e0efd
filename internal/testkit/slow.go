package testkit

import "testing"

// SkipUnlessSlowTag skips a long-running test unless the build has the tag slow, as in `go test -tags slow ./...`.
// With CI=true it fails the test instead, so that CI cannot omit the tag unnoticed.
func SkipUnlessSlowTag(t testing.TB) {
	t.Helper()
	if !hasSlowTag {
		SkipMissingDependency(t, "this test is slow; run it with -tags slow")
	}
}
