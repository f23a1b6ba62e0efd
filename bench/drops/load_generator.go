package drops

import (
	"bytes"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/throng/throng/bench/rig"
)

// claimCounts counts the responses to claims by result.
type claimCounts struct{ won, soldOut int }

// responseParser parses the response to a request with the given number of claims. It returns false if response is incomplete.
type responseParser func(response []byte, claims int) (claimCounts, bool)

func parseHTTPResponse(response []byte, claims int) (t claimCounts, isComplete bool) {
	head, body, ok := bytes.Cut(response, []byte("\r\n\r\n"))
	if !ok {
		return t, false
	}
	_, length, _ := bytes.Cut(head, []byte("Content-Length: "))
	length, _, _ = bytes.Cut(length, []byte("\r"))
	if len(body) < rig.Must(strconv.Atoi(string(length))) {
		return t, false
	}
	switch status := string(head[9:12]); {
	case status == "200" && claims > 1:
		return claimCounts{bytes.Count(body, []byte(`"status":201`)), bytes.Count(body, []byte(`"status":409`))}, true
	case status == "201":
		return claimCounts{won: 1}, true
	case status != "409":
		rig.Failf("unexpected response to a claim: %.400s", response)
	}
	return claimCounts{soldOut: 1}, true
}

func parseValkeyResponse(response []byte, claims int) (claimCounts, bool) {
	if bytes.IndexByte(response, '-') >= 0 {
		rig.Failf("unexpected response to a claim: %.400s", response)
	}
	soldOut := bytes.Count(response, []byte(":0\r"))
	return claimCounts{claims - soldOut, soldOut}, bytes.Count(response, []byte("\n")) == claims
}

// loadGenerator sends each request once. wrk and valkey-benchmark cannot do that: one runs for a time, and the
// other draws its users with repeats. Like them it is one thread on epoll, on the load core.
type loadGenerator struct {
	requests         [][]byte
	claimsPerRequest int
	connections      int
	parse            responseParser
}

type connection struct {
	fd       int
	sentAt   time.Time
	response []byte
}

func (c loadGenerator) run(server *rig.Process) (rig.Measurement, claimCounts) {
	defer pinToLoadCore()()
	poller := rig.Must(unix.EpollCreate1(0))
	defer unix.Close(poller) //nolint:errcheck // a failed close does not affect the result
	conns := make([]connection, min(c.connections, len(c.requests)))
	for i := range conns {
		conns[i].fd = dial(server.Address)
		defer unix.Close(conns[i].fd) //nolint:errcheck // a failed close does not affect the result
		rig.RequireNoError(unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, conns[i].fd, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(i)}))
	}

	unsent := c.requests
	send := func(conn *connection) {
		if len(unsent) > 0 {
			conn.sentAt, conn.response = time.Now(), conn.response[:0]
			for rest := unsent[0]; len(rest) > 0; {
				rest = rest[retryOnInterrupt(func() (int, error) { return unix.Write(conn.fd, rest) }):]
			}
			unsent = unsent[1:]
		}
	}
	var total claimCounts
	latencies := make([]time.Duration, 0, len(c.requests))
	events, buffer := make([]unix.EpollEvent, 1024), make([]byte, 256<<10)
	start := time.Now()
	for i := range conns {
		send(&conns[i])
	}
	for len(latencies) < len(c.requests) {
		ready := retryOnInterrupt(func() (int, error) { return unix.EpollWait(poller, events, 30_000) })
		for _, event := range events[:ready] {
			conn := &conns[event.Fd]
			n := retryOnInterrupt(func() (int, error) { return unix.Read(conn.fd, buffer) })
			conn.response = append(conn.response, buffer[:n]...)
			if t, isComplete := c.parse(conn.response, c.claimsPerRequest); isComplete {
				total.won, total.soldOut = total.won+t.won, total.soldOut+t.soldOut
				latencies = append(latencies, time.Since(conn.sentAt))
				send(conn)
			}
		}
	}
	rate := float64(len(latencies)*c.claimsPerRequest) / time.Since(start).Seconds()
	slices.Sort(latencies)
	if maxLatency := latencies[len(latencies)-1]; maxLatency >= 5*time.Second {
		rig.Failf("maximum latency: expected under 5s, got %v", maxLatency)
	}
	return rig.Measurement{Rate: rate, P50: latencies[len(latencies)/2], P99: latencies[len(latencies)*99/100]}, total
}

// retryOnInterrupt retries a system call on EINTR, and fails if it returns 0.
func retryOnInterrupt(call func() (int, error)) int {
	n, err := call()
	for err == unix.EINTR { //nolint:errorlint // never wrapped
		n, err = call()
	}
	if rig.Must(n, err) == 0 {
		rig.Failf("the server closed the connection or timed out")
	}
	return n
}

func dial(address string) (fd int) {
	to := netip.MustParseAddrPort(address)
	fd = rig.Must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	rig.RequireNoError(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	rig.RequireNoError(unix.Connect(fd, &unix.SockaddrInet4{Addr: to.Addr().As4(), Port: int(to.Port())}))
	return fd
}

func pinToLoadCore() (unpin func()) {
	runtime.GC() // so that no collection starts on the server's core in mid-run
	runtime.LockOSThread()
	var before, load unix.CPUSet
	load.Set(rig.Must(strconv.Atoi(rig.LoadCore)))
	rig.RequireNoError(unix.SchedGetaffinity(0, &before))
	rig.RequireNoError(unix.SchedSetaffinity(0, &load))
	return func() {
		rig.RequireNoError(unix.SchedSetaffinity(0, &before))
		runtime.UnlockOSThread()
	}
}
