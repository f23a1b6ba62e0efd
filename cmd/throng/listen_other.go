//go:build !linux

package main

import "net"

// newDrainingListener returns listener unchanged: the socket filter that drops new connections requires Linux.
func newDrainingListener(listener *net.TCPListener) net.Listener { return listener }
