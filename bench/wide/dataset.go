package wide

import (
	"bufio"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/throng/throng/bench/rig"
	"github.com/throng/throng/wire"
)

// dataset is a server in which user 0, post 0, one drop and one ranking each have size related rows.
type dataset struct {
	rig    *rig.Rig
	server *rig.Process
	size   int
	random *rand.Rand
}

// formatID is long and not ASCII, unlike those that the other suites use.
func formatID(n int) string { return fmt.Sprintf("서울특별시/0b9f6c1e-52d7-4e0a-9c3b-%012d", n) }

// sampleZipf picks from 0 to below count, each about as often as one over its rank.
func (w *dataset) sampleZipf(count int) int {
	return int(math.Pow(float64(count+1), w.random.Float64())) - 1
}

var smallData, largeData = newNoteData(100), newNoteData(8000)

func newNoteData(characterCount int) string {
	return `{"note":"` + strings.Repeat("é", characterCount) + `"}`
}

func (w *dataset) resolvePlaceholder(name string, n int) string {
	switch name {
	case "n":
		return formatID(n)
	case "0":
		return formatID(0)
	case "hot": // a popular id, other than those two
		if hot := 1 + w.sampleZipf(w.size-1); hot != n {
			return formatID(hot)
		}
		return formatID(w.size)
	case "i":
		return strconv.Itoa(n)
	case "few":
		return strconv.Itoa(w.sampleZipf(200))
	case "lat":
		return fmt.Sprintf("%.6f", 37+w.random.Float64())
	case "lon":
		return fmt.Sprintf("%.6f", 127+w.random.Float64())
	case "past":
		return time.Now().Add(-time.Duration(w.random.Int64N(int64(60 * 24 * time.Hour)))).Format(time.RFC3339)
	case "data":
		return smallData
	case "big":
		return largeData
	}
	panic("unknown placeholder " + name)
}

// expandTemplate fills in a template for the nth row or request.
func (w *dataset) expandTemplate(template string, n int) string {
	return os.Expand(template, func(name string) string { return w.resolvePlaceholder(name, n) })
}

// expandPath is expandTemplate for a URL.
func (w *dataset) expandPath(template string, n int) string {
	return os.Expand(template, func(name string) string { return url.PathEscape(w.resolvePlaceholder(name, n)) })
}

// lineTemplate is a template and the maximum number of lines written from it; 0 means dataset.size.
type lineTemplate struct {
	template string
	maxCount int
}

// importFiles are the files that the dataset is imported from.
var importFiles = []struct {
	kind  string
	lines []lineTemplate
}{
	{"follows", []lineTemplate{{"user,target", 1}, {"$n,$0", 0}, {"$n,$hot", 0}, {"$0,$n", 9000}}},
	{"posts", []lineTemplate{
		{`{"id":"$0","author":"$0"}`, 1},
		{`{"author":"wordy","text":"$i","data":$big}`, 100},
		{`{"id":"$n","author":"$0","text":"Hello","created_at":"$past","data":$data}`, 0},
		{`{"author":"$hot","text":"Comment $i","reply_to":"$0"}`, 0},
		{`{"author":"$n","text":"Hello","created_at":"$past"}`, 9000},
	}},
	{"likes", []lineTemplate{{"post,user", 1}, {"$0,$n", 0}}},
	{"places", []lineTemplate{
		{"id,lat,lon,category,hours,data", 1},
		{"wordy$i,$lat,$lon,wordy,,$big", 100},
		{"$n,$lat,$lon,c$few,Mo-Fr 09:00-18:00,$data", 0},
	}},
	{"events", []lineTemplate{{"item,count,at,group", 1}, {"$n,$i,$past,g$few", 0}}},
}

// loadData creates everything, and times the imports.
func (w *dataset) loadData(out *resultTable) {
	w.server.Request("PUT", "/v1/rankings/big", []byte(`{"weights":{"view":1}}`))
	for _, f := range importFiles {
		path := w.writeFile(f.lines)
		w.timeCommand(out, w.getCommandArgs("import", f.kind, path)...)
		rig.RequireNoError(os.Remove(path))
	}
	w.server.Request("PUT", "/v1/drops/big", []byte(`{"quantity":1000000000}`))
	claims := make([]wire.ClaimItem, w.size)
	for n := range claims {
		claims[n] = wire.ClaimItem{Drop: "big", User: formatID(n + 1)}
	}
	rig.SendBatches(w.server, "claims", claims)
}

func (w *dataset) writeFile(parts []lineTemplate) (path string) {
	file := rig.Must(os.Create(filepath.Join(w.rig.TempDir(), "rows")))
	buffer := bufio.NewWriter(file)
	for _, part := range parts {
		for n := 1; n <= w.size && (part.maxCount == 0 || n <= part.maxCount); n++ {
			fmt.Fprintln(buffer, w.expandTemplate(part.template, n))
		}
	}
	rig.RequireNoError(buffer.Flush())
	rig.RequireNoError(file.Close())
	return file.Name()
}

// getCommandArgs returns the arguments of an import or an export.
func (w *dataset) getCommandArgs(command, kind, path string) []string {
	args := []string{command, kind, path, "--url", "http://" + w.server.Address}
	if kind == "events" {
		args = append(args, "--ranking", "big")
	}
	return args
}
