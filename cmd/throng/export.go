package main

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/throng/throng/internal/tool/exporter"
)

type exportCommand struct {
	Kind string `arg:"" enum:"follows,posts,likes,places,events" help:"follows, posts, likes, places or events."`
	File string `arg:"" default:"-" help:"A path that ends in .jsonl or .csv, optionally with .gz. The default is standard output."`
	serverFlags

	Format  string `placeholder:"FORMAT" enum:",jsonl,csv" default:"" help:"jsonl or csv. The default is the file extension, or jsonl for standard output."`
	Ranking string `placeholder:"ID" help:"The ranking whose daily counts are written as events."`
	Force   bool   `env:"-" help:"Replace the file if it exists."`
}

func (*exportCommand) Help() string {
	return `throng import can read the output. It is not a snapshot: a row that changes during the export may be in either state.

Examples:

    throng export places places.csv
    throng export follows follows.jsonl.gz
    throng export events --ranking menu --format csv`
}

func (c *exportCommand) Run(ctx context.Context) error {
	name, gzipped := strings.CutSuffix(strings.ToLower(c.File), ".gz")
	if c.Format == "" {
		c.Format = map[string]string{"": "jsonl", ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv"}[filepath.Ext(name)]
	}
	switch {
	case c.Format == "":
		return fmt.Errorf("%s ends in neither .jsonl nor .csv; rename it, or set --format", c.File)
	case (c.Kind == "events") != (c.Ranking != ""):
		return errors.New("--ranking is required for events, and not allowed for other kinds")
	}
	apiClient, err := c.newClient()
	if err != nil {
		return err
	}
	var progress progressReporter
	var rowCount int
	write := func(w io.Writer) (err error) {
		defer progress.clearBar()
		if gzipped {
			gzipWriter := gzip.NewWriter(w)
			defer func() { err = errors.Join(err, gzipWriter.Close()) }()
			w = gzipWriter
		}
		options := exporter.Options{Kind: c.Kind, Ranking: c.Ranking, CSV: c.Format == "csv"}
		if c.File != "-" {
			options.OnProgress = func(rowCount int) { progress.reportProgress(rowCount, -1) }
		}
		buffer := bufio.NewWriterSize(w, 64<<10)
		if rowCount, err = exporter.Run(ctx, apiClient, buffer, options); err != nil {
			return c.addConnectionHint(err)
		}
		return buffer.Flush()
	}
	if c.File == "-" {
		return write(os.Stdout)
	}
	if err := c.writeFileAtomically(write); err != nil {
		return err
	}
	fmt.Printf("Wrote %s to %s.\n", english.Plural(rowCount, "row", ""), c.File)
	return nil
}

// writeFileAtomically writes a temporary file and renames it to c.File, so that a failed export leaves no truncated file.
func (c *exportCommand) writeFileAtomically(write func(io.Writer) error) error {
	if info, err := os.Stat(c.File); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; pass a file path, or omit it for standard output", c.File)
	} else if err == nil && !c.Force {
		return fmt.Errorf("%s exists; add --force to replace it", c.File)
	}
	file, err := os.CreateTemp(filepath.Dir(c.File), filepath.Base(c.File)+".part")
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", c.File, errors.Unwrap(err))
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), c.File)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
