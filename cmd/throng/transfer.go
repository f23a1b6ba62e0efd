package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/throng/throng/client"
)

// serverFlags are the connection settings of the commands that use a running server: import and export.
type serverFlags struct {
	URL  string `default:"http://127.0.0.1:7070" help:"The server's URL. The admin key is $$THRONG_ADMIN_KEY, or else the one in the data directory."`
	Data string `default:"./throng-data" help:"The server's data directory, for its admin key."`
}

func (f serverFlags) newClient() (*client.Client, error) {
	keys, err := loadAdminKeys(f.Data)
	if err != nil {
		return nil, err
	}
	if keys == nil {
		return nil, fmt.Errorf("there is no admin key: set %s, or set --data to the server's data directory", adminKeyVariable)
	}
	return client.New(f.URL, keys[0])
}

// addConnectionHint replaces a dial or authentication error with one that names the flag or variable to fix.
func (f serverFlags) addConnectionHint(err error) error {
	if netErr, ok := errors.AsType[*net.OpError](err); ok && netErr.Op == "dial" && !errors.Is(err, context.Canceled) {
		return fmt.Errorf("cannot connect to %s (%w); start one with `throng serve`, or check --url", f.URL, netErr.Err)
	}
	if errors.Is(err, client.ErrUnauthorized) || errors.Is(err, client.ErrForbidden) {
		return fmt.Errorf("the server at %s rejected the key; set %s to its admin key", f.URL, adminKeyVariable)
	}
	return err
}

// progressReporter writes to standard error: a progress bar on a terminal, otherwise a line every 2 seconds.
type progressReporter struct {
	bar           *progressbar.ProgressBar
	lastPrintedAt time.Time
}

// reportProgress reports that rowCount of total rows are processed. total is -1 if it is unknown.
func (p *progressReporter) reportProgress(rowCount, total int) {
	if p.lastPrintedAt.IsZero() {
		p.lastPrintedAt = time.Now()
		if term.IsTerminal(int(os.Stderr.Fd())) {
			p.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionFullWidth(),
				progressbar.OptionShowCount(), progressbar.OptionShowIts(), progressbar.OptionSetItsString("rows"),
				progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		}
	}
	if p.bar != nil {
		_ = p.bar.Set(rowCount)
	} else if time.Since(p.lastPrintedAt) >= 2*time.Second {
		p.lastPrintedAt = time.Now()
		suffix := "rows"
		if total >= 0 {
			suffix = fmt.Sprintf("of %s rows (%d%%)", humanize.Comma(int64(total)), 100*rowCount/total)
		}
		fmt.Fprintln(os.Stderr, humanize.Comma(int64(rowCount)), suffix)
	}
}

func (p *progressReporter) clearBar() {
	if p.bar != nil {
		_ = p.bar.Finish()
	}
}
