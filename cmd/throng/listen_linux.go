package main

import (
	"net"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// dropSYNFilter is a socket filter that drops a TCP packet if it has SYN and not ACK.
var dropSYNFilter = []unix.SockFilter{
	{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: 13},
	{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: 0x12},
	{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: 0x02, Jf: 1},
	{Code: unix.BPF_RET | unix.BPF_K, K: 0},
	{Code: unix.BPF_RET | unix.BPF_K, K: 1<<32 - 1},
}

// newDrainingListener returns a listener whose Close first drops new SYN packets for 250 ms, so that the accept queue
// empties. A plain Close resets the queued connections and loses their requests. A client whose SYN is dropped
// retransmits it after a second, gets ECONNREFUSED before it has sent a request, and can safely retry on another node.
func newDrainingListener(listener *net.TCPListener) net.Listener {
	return drainingListener{listener, sync.OnceValue(func() error {
		if socket, err := listener.SyscallConn(); err == nil {
			program := unix.SockFprog{Len: uint16(len(dropSYNFilter)), Filter: &dropSYNFilter[0]}
			_ = socket.Control(func(fd uintptr) {
				_ = unix.SetsockoptSockFprog(int(fd), unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program)
			})
			time.Sleep(250 * time.Millisecond)
		}
		return listener.Close()
	})}
}

type drainingListener struct {
	net.Listener
	drainAndClose func() error
}

func (l drainingListener) Close() error { return l.drainAndClose() }
