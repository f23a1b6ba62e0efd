//go:build !slow

package testkit

const hasSlowTag = false
