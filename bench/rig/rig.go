// Package rig holds the shared parts of the benchmarks: pinned servers, load generators and tables.
//
// Its functions panic on failure. Rig.Run converts the panic into an
// error, after it stops the processes that the case started.
package rig

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"
)

// The cores that the two sides are pinned to.
const (
	ServerCore = "0"
	LoadCore   = "1"
)

// Suite is one domain's benchmark.
type Suite struct {
	Cases []Case
	// Peers build the HTTP servers that Rig.Peer starts, by name.
	Peers map[string]func(args []string) fasthttp.RequestHandler
}

// Case is a group of measurements that share their servers and data.
type Case struct {
	Name string
	Run  func(*Rig)
	// IsOptIn marks a case that runs only if Rig.Only names it.
	IsOptIn bool
}

// CaseNames lists the cases for the usage text.
func (s Suite) CaseNames() string {
	var names []string
	for _, c := range s.Cases {
		if c.IsOptIn {
			c.Name += " (only when named)"
		}
		names = append(names, c.Name)
	}
	return strings.Join(names, ", ")
}

// Rig holds the settings of a run, and what the current case has started.
type Rig struct {
	Duration         time.Duration
	Rounds           int
	Seed             uint64
	Only             string
	Sides            string
	ProfileDirectory string
	Binary           string
	Baselines        []string
	DataDirectory    string

	suite        string
	cleanups     []func()
	profileCount int
}

// Run runs a suite's cases.
func (r *Rig) Run(name string, suite Suite) error {
	r.suite = name
	r.buildBinary()
	// This process generates load too.
	if err := exec.Command("taskset", "-apc", LoadCore, strconv.Itoa(os.Getpid())).Run(); err != nil {
		return fmt.Errorf("taskset: %w", err)
	}
	for _, c := range suite.Cases {
		if r.Only == "" && !c.IsOptIn || slices.Contains(strings.Split(r.Only, ","), c.Name) {
			if err := r.runCase(c); err != nil {
				return fmt.Errorf("%s: %w", c.Name, err)
			}
		}
	}
	return nil
}

type failure struct{ error }

func (r *Rig) runCase(c Case) (err error) {
	defer func() {
		for _, fn := range slices.Backward(r.cleanups) {
			fn()
		}
		r.cleanups = nil
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	c.Run(r)
	return nil
}

// Cleanup runs fn when the case ends.
func (r *Rig) Cleanup(fn func()) { r.cleanups = append(r.cleanups, fn) }

// TempDir returns a directory that is removed when the case ends.
func (r *Rig) TempDir() string {
	dir := Must(os.MkdirTemp("", "throng-bench-"))
	r.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// NewDataDirectory returns a fresh copy of a Throng data directory that fill has populated. With -data, fill runs only once.
func (r *Rig) NewDataDirectory(name string, fill func(*Process)) string {
	cachedPath := filepath.Join(cmp.Or(r.DataDirectory, r.TempDir()), fmt.Sprint(name, "-", r.Seed))
	if _, err := os.Stat(cachedPath); err != nil {
		RequireNoError(os.RemoveAll(cachedPath + ".part"))
		server := r.StartThrong("--data", cachedPath+".part")
		fill(server)
		server.Stop()
		RequireNoError(os.Rename(cachedPath+".part", cachedPath))
	}
	return r.CopyDirectory(cachedPath)
}

// CopyDirectory returns a copy of directory, synced so that page-cache writeback does not affect a measurement.
func (r *Rig) CopyDirectory(directory string) string {
	dir := r.TempDir()
	RequireNoError(os.CopyFS(dir, os.DirFS(directory)))
	syscall.Sync()
	return dir
}

// NewRandom returns a generator that depends only on the seed and the stream.
func (r *Rig) NewRandom(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(r.Seed, stream)) }

// RequireNoError fails the case on an error.
func RequireNoError(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Must is RequireNoError for a call that also returns a value.
func Must[T any](value T, err error) T {
	RequireNoError(err)
	return value
}

// Failf fails the case.
func Failf(format string, args ...any) { RequireNoError(fmt.Errorf(format, args...)) }

// MeasureDuration returns how long fn takes.
func MeasureDuration(fn func()) time.Duration {
	start := time.Now()
	fn()
	return time.Since(start)
}
