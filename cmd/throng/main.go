// Command throng serves feeds, nearby places, coupon drops and rankings.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

// kong derives command, flag and THRONG_* variable names from field names, so renaming a field breaks users.
type commands struct {
	Serve   serveCommand   `cmd:"" help:"Run the server."`
	Import  importCommand  `cmd:"" help:"Load follows, posts, likes, places or events from a file into a running server."`
	Export  exportCommand  `cmd:"" help:"Write a running server's follows, posts, likes, places or events to a file."`
	Backup  backupCommand  `cmd:"" help:"Save a SQLite data directory to one file, while its server runs."`
	Restore restoreCommand `cmd:"" help:"Verify a backup and extract it to a data directory."`
	Copy    copyCommand    `cmd:"" help:"Copy a SQLite data directory to PostgreSQL."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal terminates the process immediately

	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	parser := kong.Must(&commands{},
		kong.Name("throng"),
		kong.Description("Feeds, nearby places, coupon drops and rankings in one server."),
		kong.DefaultEnvars("THRONG"),
		feedDefaults,
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.BindTo(ctx, (*context.Context)(nil)))
	command, err := parser.Parse(os.Args[1:])
	if err != nil {
		parser.Fatalf("%v (see throng --help)", err)
	}
	parser.FatalIfErrorf(command.Run())
}

// releaseVersion is set by the linker in a release archive.
var releaseVersion string

func getVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && releaseVersion == "" {
		return info.Main.Version
	}
	return releaseVersion
}

type versionCommand struct{}

func (versionCommand) Run() error {
	fmt.Printf("throng %s %s %s/%s\n", getVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	return nil
}
