package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/tool/importer"
)

func withMap(pairs ...string) options { return options{Map: pairs} }

func withViewKind(pairs ...string) options { return options{Map: pairs, Set: []string{"kind=view"}} }

func TestFormatDetectionEdgeCases(t *testing.T) {
	s := startServer(t)
	for _, c := range []struct {
		kind, content string
		options       options
		report        string
		stored        []string
	}{
		{"follows", "1;2;0,5\n3;4;1,5", options{}, "Stored 2 rows", []string{`"user":"1","target":"2"`}},
		{"follows", "a, b, c\td\n", options{}, "Stored 1 row", []string{`"user":"a, b, c","target":"d"`}},
		{"follows", "e,f,x;y\n", options{Separator: "comma"}, "Stored 1 row", []string{`"user":"e","target":"f"`}},
		{"follows", "node_1,node_2\n5,6", withMap("user=node_1", "target=node_2"), "Stored 1 row", []string{`"user":"5","target":"6"`}},
		{"places", "Bean,1,2,cafe;bar", withMap("name=1", "lat=2", "lon=3"), "Stored 1 row", []string{`"name":"Bean"`}},
		{"events", "Latte,\nMocha,\nTea,2", withViewKind("item=1", "count=2"), "Stored 3 rows", []string{`"Latte"`, `"Mocha"`}},
		{"events", "Latte\nMocha\nFlat white\nTea", withViewKind("item=1"), "Stored 4 rows", []string{`"Flat white"`}},
		{"events", "Iced tea\nHot milk\nTea, green", withViewKind("item=1"), "Stored 3 rows", []string{`"Iced tea"`, `"Tea, green"`}},

		{"posts", "id,author,text,lang\np,di,Hi,\nq,di,Hello, world,\n", options{}, "line 3: the row has 5 cells", nil},
		{"posts", "id,author,text,lang\nr,di,Hi,en\ns,di,Hel", options{}, "line 3: the row has only 3 of 4 cells", nil},
		{"posts", "id,author,text\nt,di,Hi,\nu,di,Ho,\n", options{}, "Stored 2 rows", nil},
		{"posts", "id,author,text,lang\nv,di,Hi\nw,di,Ho,en\nx,di,Ha\n", options{}, "Stored 3 rows", nil},

		{"posts", `{"likes":[` + strings.Repeat(`{"user":"no","post":"p"},`,
			100_000) + `{}],"posts":[{"author":"cy","text":"far"}]}`, options{}, "Stored 1 row", []string{`"far"`}},
		{"posts", `{"author":"cy","text":"alone","likes":[],"items":[]}`, options{}, "Stored 1 row", []string{`"alone"`}},
		{"posts", `{"items":[{"n":1}],"data":[{"author":"cy","text":"fits"}]}`, options{}, "Stored 1 row", []string{`"fits"`}},
		{"posts", `{"drafts":[{"author":"cy","text":"picked"}],"posts":[]}`, options{List: "drafts"}, "Stored 1 row", []string{`"picked"`}},

		{"events", "Order Date,item\n2024-03-25,old", withViewKind("at=Order Date"), "Stored 1 row",
			[]string{`"old","kind":"view","count":1,"at":"2024-03-24T15`}},
		{"events", "Order Date,item\n2024-03-25,new", withViewKind("at="), "Stored 1 row", nil},
		{"events", "receipt,version,item\n1711324800,1.2.24,pie", withViewKind(), "Stored 1 row", nil},
		{"events", "item,count,price\nbun,5,$7\nTotal,5,$7", withViewKind(), "line 3: the last row looks like a total", nil},
		{"events", "item;count;price\nbun;6;7 €\nTotal (1 item);6;1.207,50 EUR\nPrinted today", withViewKind(),
			"line 3: the last row looks like a total", nil},
		{"events", "item,count\nfig,1\nfig,9007199254740993\nfig,-9223372036854775808\nfig,2", withViewKind(),
			"line 3: count is 9007199254740993", []string{`"fig","kind":"view","count":3`}},
		{"events", "item,kind,count\nyam,order,2000000000000000\nyam,order,1", options{}, "line 2: count is",
			[]string{`"yam","kind":"order","count":1`}},

		{"posts", `{"author":"cy","text":"one"}` + "\n" + `{"Author":"cy","TEXT":"two"}` + "\n" + `{"author":"cy","text":"three","TEXT":"kept"}`,
			options{}, "Stored 3 rows", []string{`"text":"two","created_at"`, `"text":"three","data":{"TEXT":"kept"}`}},
		{"posts", "", options{}, "Stored 0 rows", nil},
		{"places", "<Cafes 2025>\nname,lat,lon\nA,1,2", options{}, "Stored 1 row", nil},
		{"places", "<Cafes>\nname,lat,lon\nB,1,2", options{}, "Stored 1 row", nil},
		{"places", "lat,lon,room\n3,4,1.1\n3,4,1.10\n3,4,1.10", options{}, "Stored 3 rows (1 already there)", []string{`"1.1"`, `"1.10"`}},
		{"places", "lat,lon,room\n3,4,1.1\n3,4,1.10", options{}, "Stored 2 rows (2 already there)", nil},
	} {
		report, err := s.tryImport(c.kind, c.content, c.options)
		actual := formatReport(report)
		if err != nil || !strings.Contains(actual, c.report) {
			t.Errorf("%.80q: expected %s, got %s, %v", c.content, c.report, actual, err)
		}
		expectContains(t, s.dumpStored(c.kind), c.stored...)
	}
}

func TestAmbiguityErrorNamesTheFlag(t *testing.T) {
	s := startServer(t)
	for _, c := range []struct {
		kind, content string
		options       options
		expected      string
	}{
		{"follows", "a,b,x;y\nc,d,z;w", options{}, "--separator comma or --separator semicolon"},
		{"follows", "ada\nbob\ncy young\ndi", options{}, "no separator divides most rows"},
		{"follows", "node_1,node_2\n0,1\n2,3", options{}, "--map user=COLUMN"},
		{"posts", `{"likes":[{"user":"a","post":"p"}]}`, options{}, `--list one of ["likes"]`},
		{"posts", `{"items":[{"author":"a"}],"data":[{"author":"b"}]}`, options{}, `--list one of ["items" "data"]`},
		{"posts", `{"user":"a","items":[{"author":"b"}]}`, options{}, "--list items"},
		{"events", "Order Date,item\n3/25/24,tea", withViewKind(), `--map at="order date" to use it, or --map at= to`},
		{"events", `{"soldAt":1711324800,"item":"tea"}`, withViewKind(), `--map at="soldAt"`},
		{"posts", "author,written\nada,25 March 2024", options{}, `--map created_at="written"`},
	} {
		if _, err := s.tryImport(c.kind, c.content, c.options); !strings.Contains(fmt.Sprint(err), c.expected) {
			t.Errorf("%q: expected an error containing %s, got %v", c.content, c.expected, err)
		}
		actual := s.dumpStored(c.kind)
		if actual != "[]" {
			t.Fatalf("%q: expected nothing stored, got %s", c.content, actual)
		}
	}
}

func TestPlanListsIgnoredLines(t *testing.T) {
	var plan strings.Builder
	_, err := importer.Run(t.Context(), nil,
		options{Kind: "follows", Path: writeTempFile(t, "Friends\na,b\n# more\nc,d"), DryRun: true, PlanOutput: &plan})
	testkit.RequireNoError(t, err)
	expectContains(t, plan.String(), `ignored line 1: "Friends"`, `ignored line 3: "# more"`, "2 rows")
}

func TestPlanEscapesControlCharacters(t *testing.T) {
	var plan strings.Builder
	_, err := importer.Run(t.Context(), nil,
		options{Kind: "follows", Path: writeTempFile(t, "user,target,\x1b[2j\na,b,c"), DryRun: true, PlanOutput: &plan})
	testkit.RequireNoError(t, err)
	expectContains(t, plan.String(), `not used: "\x1b[2j"`)
}

func TestRejectedEventBatchErrorNamesItsLines(t *testing.T) {
	s := startServer(t)
	s.importContent("events", "item,count\ntea,9000000000000000", withViewKind())
	_, err := s.tryImport("events", "item,count\npie,1\npie,8000000000000000", withViewKind())
	expectContains(t, fmt.Sprint(err), "the server rejected the events from line 2 to line 3", "2^53")
}
