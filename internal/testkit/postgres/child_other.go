//go:build !linux

package postgres

import "syscall"

// SignalOnParentExit has no effect: only Linux can signal a child when its parent exits.
func SignalOnParentExit(syscall.Signal) *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
