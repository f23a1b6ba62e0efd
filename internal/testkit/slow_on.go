//go:build slow

package testkit

const hasSlowTag = true
