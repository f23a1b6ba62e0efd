package postgres

import "syscall"

// SignalOnParentExit makes the kernel send signal to a child when this process exits, even by a panic or a timeout.
func SignalOnParentExit(signal syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: signal}
}
