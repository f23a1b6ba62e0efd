package rig

import (
	_ "embed"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Measurement is the outcome of one timed run.
type Measurement struct {
	Rate     float64 // a second
	P50, P99 time.Duration
}

// ScaleRate scales the rate, for requests that each carry n items.
func (m Measurement) ScaleRate(n int) Measurement {
	m.Rate *= float64(n)
	return m
}

// FormatRequest returns an HTTP request, with the admin key, for Rig.NewScript. The body is as for Process.TryRequest.
func FormatRequest(method, path string, body any) []byte {
	return FormatRequestWithKey(AdminKey, method, path, body)
}

// FormatRequestWithKey is FormatRequest with another bearer value.
func FormatRequestWithKey(key, method, path string, body any) []byte {
	request := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n", method, path, key)
	content := encodeBody(body)
	if method != "GET" {
		request = fmt.Appendf(request, "Content-Length: %d\r\n", len(content))
	}
	return append(append(request, "\r\n"...), content...)
}

//go:embed replay.lua
var replayScript []byte

// Script is a list of requests, saved for wrk.
type Script struct {
	rig *Rig
	dir string
}

// NewScript saves count requests, which wrk will send in order, repeatedly.
func (r *Rig) NewScript(count int, request func(i int) []byte) Script {
	s := Script{rig: r, dir: r.TempDir()}
	var requests []byte
	for i := range count {
		requests = append(append(requests, request(i)...), 0)
	}
	RequireNoError(os.WriteFile(filepath.Join(s.dir, "requests"), requests, 0o600))
	RequireNoError(os.WriteFile(filepath.Join(s.dir, "replay.lua"), replayScript, 0o600))
	return s
}

// RunWrk sends the script from the load core for the rig's duration. Any error response fails the case.
func (s Script) RunWrk(server *Process, connections int) Measurement {
	measurement, rejectedCount := s.RunWrkCountingErrors(server, connections)
	if rejectedCount > 0 {
		Failf("%d requests to %s got an error status", rejectedCount, server.Address)
	}
	return measurement
}

// RunWrkCountingErrors is RunWrk for a load that expects statuses of 400 and above.
func (s Script) RunWrkCountingErrors(server *Process, connections int) (m Measurement, rejectedCount int) {
	output := RunCommand(NewPinnedCommand(LoadCore, "wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprintf("-d%.0fs", s.rig.Duration.Seconds()),
		"--timeout", "10s", "-s", filepath.Join(s.dir, "replay.lua"), "http://"+server.Address, "--", filepath.Join(s.dir, "requests")))
	_, line, _ := strings.Cut(output, "measured ")
	var p50, p99 time.Duration
	var socketErrorCount int
	if _, err := fmt.Sscan(line, &m.Rate, &p50, &p99, &rejectedCount, &socketErrorCount); err != nil || socketErrorCount > 0 {
		Failf("wrk: %s", output)
	}
	m.P50, m.P99 = p50*time.Microsecond, p99*time.Microsecond
	return m, rejectedCount
}

// RunValkeyBenchmark runs valkey-benchmark from the load core. The arguments are its options, such as -n, and a command.
func RunValkeyBenchmark(server *Process, connections int, args ...string) Measurement {
	_, port, _ := strings.Cut(server.Address, ":")
	output := RunCommand(NewPinnedCommand(LoadCore, "valkey-benchmark",
		slices.Concat([]string{"-h", "127.0.0.1", "-p", port, "-c", strconv.Itoa(connections), "--csv"}, args)...))
	lines := strings.Split(strings.TrimSpace(output), "\n")
	reader := csv.NewReader(strings.NewReader(lines[len(lines)-1]))
	reader.LazyQuotes = true
	row := Must(reader.Read())
	if len(row) < 8 {
		Failf("valkey-benchmark: %s", output)
	}
	// From the end, since the first column is the command: rps, mean, min, p50, p95, p99, max.
	column := func(offsetFromEnd int) float64 { return Must(strconv.ParseFloat(row[len(row)-offsetFromEnd], 64)) }
	return Measurement{Rate: column(7), P50: time.Duration(column(4) * 1e6), P99: time.Duration(column(2) * 1e6)}
}

// MeasureSequential times count sequential calls.
func MeasureSequential(count int, call func(i int)) Measurement {
	times := make([]time.Duration, count)
	var total time.Duration
	for i := range times {
		times[i] = MeasureDuration(func() { call(i) })
		total += times[i]
	}
	slices.Sort(times)
	return Measurement{Rate: float64(count) / total.Seconds(), P50: times[count/2], P99: times[count*99/100]}
}
