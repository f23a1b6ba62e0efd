package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/throng/throng/internal/server"
	"github.com/throng/throng/internal/tool/maintenance"
)

// dataDirectoryFlags are for a command that works only on SQLite.
type dataDirectoryFlags struct {
	Data     string `default:"./throng-data" help:"The data directory."`
	Database string `hidden:""`
}

// Validate rejects THRONG_DATABASE, so that an obsolete data directory is not mistaken for a PostgreSQL node's data.
func (f *dataDirectoryFlags) Validate() error {
	if f.Database != "" {
		return errors.New("this command requires SQLite, but --database or THRONG_DATABASE is set; " +
			"use pg_dump and pg_restore for PostgreSQL")
	}
	return nil
}

type backupCommand struct {
	File string `arg:"" help:"The zip file to create. It includes the data directory's admin key, if there is one."`
	dataDirectoryFlags
}

func (*backupCommand) Help() string {
	return "Example:\n\n    throng backup /backups/throng-$(date +%F).zip --data /var/lib/throng"
}

func (c *backupCommand) Run(ctx context.Context) error {
	if err := maintenance.Backup(ctx, c.Data, c.File); err != nil {
		return err
	}
	fmt.Printf("Saved %s to %s.\n", c.Data, c.File)
	return nil
}

type restoreCommand struct {
	File string `arg:"" help:"A file from throng backup."`
	dataDirectoryFlags
	Replace bool `help:"Allow a directory that has data, and move that data to a subdirectory."`
}

func (*restoreCommand) Help() string {
	return "Stop the server that uses the directory first.\n\n" +
		"Example:\n\n    throng restore /backups/throng-2026-05-01.zip --data /var/lib/throng --replace"
}

func (c *restoreCommand) Run(ctx context.Context) error {
	previousDataDir, err := maintenance.Restore(ctx, c.File, c.Data, c.Replace)
	if previousDataDir != "" {
		fmt.Printf("The previous data is now in %s.\n", previousDataDir)
	}
	if err == nil {
		fmt.Printf("Verified %s and restored it to %s.\n", c.File, c.Data)
	}
	return err
}

type copyCommand struct {
	Data string `default:"./throng-data" help:"The data directory to copy."`
	databaseFlags
}

func (*copyCommand) Help() string {
	return "Stop the server that uses the directory first. The PostgreSQL database must exist and have no Throng data.\n\n" +
		"Example:\n\n    throng copy --data /var/lib/throng --database postgres://throng@db/throng"
}

func (c *copyCommand) Run(ctx context.Context) error {
	if c.Database == "" {
		return errors.New("--database is required: the URL of the destination PostgreSQL database")
	}
	var config server.Config
	if err := c.configureDatabases(&config); err != nil {
		return err
	}
	err := maintenance.Copy(ctx, c.Data, config, func(table string, rows int64) {
		fmt.Printf("%15s  %s\n", humanize.Comma(rows), table)
	})
	if err == nil {
		fmt.Printf("All row counts match the source. Set %s to the existing admin key to keep its tokens valid.\n",
			adminKeyVariable)
	}
	return err
}
