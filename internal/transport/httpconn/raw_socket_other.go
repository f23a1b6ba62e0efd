//go:build !linux

package httpconn

// rawSocket falls back to net.Conn on systems other than Linux.
type rawSocket struct{}

func (*rawSocket) attach(*conn)                              {}
func (*rawSocket) receiveRequest(c *conn) (*exchange, error) { return startExchange(c, c.Conn) }
func (*rawSocket) tryWrite([]byte) int                       { return 0 }
