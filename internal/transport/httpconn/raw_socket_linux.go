package httpconn

import (
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rawSocket does non-blocking I/O on a TCP socket, so that a connection holds no buffer while it waits for its
// next request. With TLS, rawConn is nil and the methods fall back to net.Conn.
type rawSocket struct {
	rawConn syscall.RawConn
	// fd needs no lock: only the connection's own goroutine closes it, and conn.Close clears it.
	fd uintptr

	// tryRead and its results are fields so that no request allocates a closure.
	tryRead  func(fd uintptr) (done bool)
	received *exchange
	err      error
}

func (s *rawSocket) attach(c *conn) {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		s.rawConn, _ = tcp.SyscallConn() // it fails only on a zero TCPConn
		s.tryRead = func(fd uintptr) bool {
			s.fd = fd
			s.received, s.err = startExchange(c, s)
			return s.err != unix.EAGAIN //nolint:errorlint // never wrapped
		}
	}
}

func (s *rawSocket) receiveRequest(c *conn) (x *exchange, err error) {
	if s.rawConn == nil {
		return startExchange(c, c.Conn)
	}
	if err := s.rawConn.Read(s.tryRead); err != nil {
		return nil, err
	}
	x, s.received = s.received, nil
	return x, s.err
}

func (s *rawSocket) Read(p []byte) (int, error) {
	n, errno := s.invokeSyscall(unix.SYS_RECVFROM, p, 0)
	switch {
	case errno != 0:
		return 0, errno
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

// tryWrite returns the number of bytes written without blocking. It ignores errors: the caller's blocking write of
// the remainder returns the same error.
func (s *rawSocket) tryWrite(p []byte) int {
	if s.rawConn == nil {
		return 0
	}
	n, errno := s.invokeSyscall(unix.SYS_SENDTO, p, unix.MSG_NOSIGNAL)
	if errno != 0 {
		return 0
	}
	return n
}

// invokeSyscall uses RawSyscall6 to bypass the Go scheduler, which is safe because the socket never blocks.
// recvfrom and sendto also bypass the kernel's file layer, unlike read and write.
func (s *rawSocket) invokeSyscall(number uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(number, s.fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags, 0, 0)
	return int(n), errno
}
