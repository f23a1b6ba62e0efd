package wide

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/throng/throng/bench/rig"
)

// newDataDirectory returns a populated data directory. Its imports are timed, unless -data has cached it.
func (w *dataset) newDataDirectory(out *results) string {
	return w.rig.NewDataDirectory(fmt.Sprint("wide-", w.size), func(server *rig.Process) { w.timeImports(out, server) })
}

func measureSQLite(w *dataset, out *results) { w.timeServer(out, "--data", w.newDataDirectory(out)) }

func measureMaintenance(w *dataset, out *results) {
	restored, backup := w.rig.TempDir(), filepath.Join(w.rig.TempDir(), "backup.zip")
	w.timeCommand(&out.commands, "backup", backup, "--data", w.newDataDirectory(out))
	w.timeCommand(&out.commands, "restore", backup, "--data", restored)
	w.timeCommand(&out.commands, "copy", "--data", restored, "--database", rig.Must(w.rig.StartPostgres().CreateDatabase()))
}

func measurePostgres(w *dataset, out *results) {
	flags := []string{"--drain-delay=0s", "--database", rig.Must(w.rig.StartPostgres().CreateDatabase())}
	server := w.rig.StartThrong(flags...)
	w.timeImports(out, server)
	server.Stop()
	w.timeServer(out, flags...)
}

func (w *dataset) timeImports(out *results, server *rig.Process) {
	w.server = server
	w.loadData(&out.commands)
	out.commands.add("The server, after the imports", rig.FormatBytes(server.ReadStatusBytes("VmHWM")))
}

// timeServer starts a server, so that its memory is cold, and times all that it does until it stops.
func (w *dataset) timeServer(out *results, flags ...string) {
	elapsed := rig.MeasureDuration(func() { w.server = w.rig.StartThrong(flags...) })
	out.commands.add("`throng serve`, until ready", rig.FormatSeconds(elapsed)+", "+rig.FormatBytes(w.server.ReadStatusBytes("VmHWM")))
	w.timeRequests(&out.requests)
	w.timePagination(&out.pagination)
	w.timeClient(&out.client)
	for _, f := range importFiles {
		path := filepath.Join(w.rig.TempDir(), "out.jsonl")
		w.timeCommand(&out.commands, w.getCommandArgs("export", f.kind, path)...)
		rig.RequireNoError(os.Remove(path))
	}
	out.commands.add("The server, after all reads", rig.FormatBytes(w.server.ReadStatusBytes("VmHWM")))
	for _, path := range largeDeletes {
		out.commands.add("`DELETE "+path+"`", rig.FormatSeconds(w.timeRequest(rig.AdminKey, "DELETE", w.expandPath(path, 0), "")))
	}
	out.commands.add("Stopping the server", rig.FormatSeconds(rig.MeasureDuration(w.server.Stop)))
}

// timeCommand polls memory from /proc, since the peak that wait reports includes this process's own.
func (w *dataset) timeCommand(out *resultTable, args ...string) {
	var output bytes.Buffer
	cmd := w.rig.NewThrongCommand(rig.LoadCore, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	start, ended := time.Now(), make(chan error)
	rig.RequireNoError(cmd.Start())
	go func() { ended <- cmd.Wait() }()
	var peakKiB int64
	for {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		_, line, _ := bytes.Cut(status, []byte("VmHWM:"))
		_, _ = fmt.Sscan(string(line), &peakKiB) // it stays as it was once the process has ended
		select {
		case <-time.After(10 * time.Millisecond):
		case err := <-ended:
			if err != nil {
				rig.Failf("%s: %v: %s", cmd, err, &output)
			}
			name := args[0]
			if !strings.ContainsAny(args[1], "/-") {
				name += " " + args[1]
			}
			out.add("`throng "+name+"`", rig.FormatSeconds(time.Since(start))+", "+rig.FormatBytes(peakKiB<<10))
			return
		}
	}
}
