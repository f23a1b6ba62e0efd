package importer_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/tool/importer"
	"github.com/throng/throng/internal/tool/importer/cell"
)

type options = importer.Options

func TestAmbiguousFileFailsBeforeAnythingIsStored(t *testing.T) {
	s := startServer(t)
	validRows := strings.Repeat("ada,bob,2025-01-01\n", 25_000) // several batches precede the invalid row
	for _, c := range []struct {
		kind, content string
		options       options
		expected      string
	}{
		{"follows", "user,target,at\n" + validRows + "a,b,03/04/2025", options{},
			`"03/04/2025" (line 25002) is ambiguous: either the day or the month could be first; say which with --date-order`},
		{"follows", "user,target,at\n" + validRows + "Zo\xeb,b,", options{},
			"line 25002 is not UTF-8; name the file's encoding with --encoding"},
		{"follows", "user,target\n\xff\xff,b", options{Encoding: "cp949"}, "line 2 is not cp949"},
		{"follows", "who,whom\n1,2\n3,4", options{}, "--map user=COLUMN"},
		{"follows", "user,follower\nada,bob", options{}, "--map target=COLUMN"},
		{"likes", "1,2\n3,4", options{}, "--map post=1"},
		{"events", "item;kind;count\ntea;view;1.200", options{}, "--decimal"},
		{"events", "item,count\ntea,1", options{}, "--set kind=VALUE"},
		{"places", "name,lat,lon\nx,1,2", options{Map: []string{"name={title}!"}}, `there is no column "title"`},
		{"places", "name,lat,lon\nx,1,2", options{Map: []string{"latitude=lat"}}, "FIELD is one of id, name, lat"},
		{"places", table{{"lat", "lon"}, {"1", "2"}}.toWorkbook(t, false), options{Sheet: "Other"},
			`give --sheet one of ["Sheet1" "Rows"]`},
		{"posts", "author\nada", options{TimeZone: "Seoul"}, "--time-zone Seoul is not known"},
		{"posts", "author\nada", options{Encoding: "klingon"}, "--encoding klingon is not known"},
	} {
		if _, err := s.tryImport(c.kind, c.content, c.options); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%.40q: expected an error containing %s, got %v", c.content, c.expected, err)
		}
		actual := s.dumpStored(c.kind)
		if actual != "[]" {
			t.Fatalf("%.40q: expected nothing stored, got %.100s", c.content, actual)
		}
	}

	s.importContent("follows", "user,target,date,time\nZo\xeb,b,03/04/2025,9:30",
		options{DateOrder: cell.MonthFirst, Encoding: "windows-1252", TimeZone: "Europe/Berlin"})
	expectContains(t, s.dumpStored("follows"), `{"user":"Zoë","target":"b","at":"2025-03-04T08:30:00Z"}`)
	s.importContent("events", "item;kind;count\ntea;view;1.200", options{DecimalMark: cell.Comma})
	expectContains(t, s.dumpStored("events"), `"count":1200`)
}

func TestMapAcceptsPathsAndTemplates(t *testing.T) {
	s := startServer(t)
	s.importContent("places", `{"ref":12345678901234567890,"at":{"pos":[13.4,52.5]},"brand":"Bean","name":"old","data":{"n":1.10,"name":null}}
{"ref":"b","at":{"pos":["1","2"]},"brand":"Leaf","branch":"North"}`,
		options{Map: []string{"id=ref", "lon=at.pos.0", "lat=at.pos.1", "name={brand} {Branch}"}, Set: []string{"categories=cafe; tea"}})
	first, second := s.getPlace("12345678901234567890"), s.getPlace("b")
	actual := fmt.Sprintf("%s|%v|%v|%q|%s|%s", first.Name, first.Lat, first.Lon, first.Categories, first.Data, second.Name)
	expected := `Bean|52.5|13.4|["cafe" "tea"]|{"at":{"pos":[13.4,52.5]},"n":1.10,"name":null,"name_2":"old"}|Leaf North`
	if actual != expected {
		t.Fatalf("expected %s, got %s", expected, actual)
	}
}

func TestPlacesWithInvalidHoursOrTimeZoneAreStored(t *testing.T) {
	const content = `id,lat,lon,hours,tz,note
both,52.5,13.4,ask us,Berlin,x
twice,1,1,whenever,,
twice,2,2,24/7,UTC,
swapped,127.1,37.5,,,
Total,182.6,53.9,,,`
	s := startServer(t)
	expected := []string{"line 2: hours cannot be read", `line 2: time_zone is "Berlin"`, "line 3: hours",
		"line 5: lat is 127.1, outside -90..90; lat and lon look swapped",
		"line 6: the last row looks like a total", "Stored 3 rows", "skipped 2"}
	expectContains(t, s.importContent("places", content, options{DryRun: true}), expected...)
	actual := s.dumpStored("places")
	if actual != "[]" {
		t.Fatalf("expected a dry run to store nothing, got %s", actual)
	}
	expectContains(t, s.importContent("places", content, options{}), expected...)
	p := s.getPlace("both")
	if p.Hours != "" || p.TimeZone != "Europe/Berlin" || string(p.Data) != `{"hours":"ask us","note":"x","time_zone":"Berlin"}` {
		t.Errorf("expected hours and time_zone moved to data, got %+v with data %s", p, p.Data)
	}
	p = s.getPlace("twice")
	if p.Lat != 2 || p.Hours != "24/7" {
		t.Errorf("expected the last row with the id, got %+v", p)
	}
}

// recordRequests returns a mock server that accepts every batch of one item, and the POST requests that it received.
func recordRequests(t *testing.T) (server, *[]recordedRequest) {
	var requests []recordedRequest
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			fmt.Fprint(w, `{"weights": {"view": 1}, "time_zone": "Asia/Seoul"}`)
			return
		}
		body, _ := io.ReadAll(r.Body)
		requests = append(requests, recordedRequest{r.Header.Get("Idempotency-Key"), string(body)})
		fmt.Fprint(w, `{"results": [{"status": 201}]}`)
	}))
	t.Cleanup(mock.Close)
	return connectClient(testkit.API{T: t, URL: mock.URL}), &requests
}

type recordedRequest struct{ idempotencyKey, body string }

func TestPlacesAreValidatedAndCorrectedBeforeSending(t *testing.T) {
	content := "id,lat,lon,hours,tz,category,note\na,1,2,ask us,Local,cafe,\n" +
		"b,1,2,,," + strings.Repeat("x", 201) + ",\n" +
		"c,1,2,ask us,,," + strings.Repeat("x", 16<<10-len(`{"note":""}`)) // at the data limit until hours is added
	for _, isDryRun := range []bool{true, false} {
		s, requests := recordRequests(t)
		expectContains(t, s.importContent("places", content, options{DryRun: isDryRun}), "line 2: hours", "line 2: time_zone",
			"line 3: categories", "line 4: data", "Stored 1 row; skipped 2")
		expected := []recordedRequest{
			{body: `{"items":[{"id":"a","lat":1,"lon":2,"categories":["cafe"],"data":{"hours":"ask us","time_zone":"Local"}}]}`},
		}
		if isDryRun {
			expected = nil
		}
		if !slices.Equal(*requests, expected) {
			t.Errorf("dry run %v: expected the requests %v, got %.300v", isDryRun, expected, *requests)
		}
	}
}

// The server stores the key for 24 hours, so a release that derived another key would count the same file twice.
func TestIdempotencyKeyIsStable(t *testing.T) {
	s, requests := recordRequests(t)
	s.importContent("events", "item,kind,count,at,store\ntea,view,2,2025-01-01,n\ntea,share,1,2025-01-01,\n,view,1,2025-01-01,", options{})
	const expected = "import-8561619c6781bc10aa6c329cbea83e2f-0"
	if len(*requests) != 1 || (*requests)[0].idempotencyKey != expected {
		t.Errorf("expected one request with the key %s, got %v", expected, *requests)
	}
}

func TestRepliesMayPrecedeTheirTargets(t *testing.T) {
	s := startServer(t)
	expectContains(t, s.importContent("posts",
		"id,author,reply_to,repost_of\nc,u,b,\nr,u,,a\nd,u,c,\nb,u,a,\nx,u,y,\ny,u,x,\na,u,,", options{}),
		"line 6:", "line 7:", "Stored 5 rows; skipped 2")
	expectContains(t, s.dumpStored("posts"), `"id":"d"`, `"comments":1,"reposts":1`)
}

func (s server) getViewCount(item string) float64 {
	s.T.Helper()
	standing, err := s.Standing(s.T.Context(), "menu", item, client.Board{Period: "all"}, 0)
	testkit.RequireNoError(s.T, err)
	return standing.Counts["view"]
}

func TestEventsCountOnceForEachFile(t *testing.T) {
	s := startServer(t)
	file := "item,kind\n" + strings.Repeat("tea,view\n", 25_000) // its first two batches are identical
	for _, c := range []struct {
		content  string
		expected float64
	}{{file, 25_000}, {file, 25_000}, {file + "pie,view\n", 50_000}} {
		s.importContent("events", c.content, options{})
		if s.getViewCount("tea") != c.expected {
			t.Fatalf("views of tea: expected %v, got %v", c.expected, s.getViewCount("tea"))
		}
	}

	const mixed = "item,kind,at\nbun,view,2025-01-01\nbun,share,2025-01-01\nbun,view,2999-01-01\nbun,view,\n"
	expectContains(t, s.importContent("events", mixed, options{}), `line 3: kind is "share"`, "line 4: at is 2998",
		"line 5: at is empty", "Stored 1 row; skipped 3")
	s.Request("PUT", "/v1/rankings/menu", `{"weights": {"view": 1, "share": 2}, "time_zone": "Asia/Seoul"}`).ExpectStatus(200)
	if _, err := s.tryImport("events", mixed, options{}); err == nil ||
		!strings.Contains(err.Error(), "a file of their own") || s.getViewCount("bun") != 1 {
		t.Fatalf("after adding a weight: expected a hint and 1 view, got %v and %v views", err, s.getViewCount("bun"))
	}
}

func TestImportIsIdempotentAfterLostResponseAndFailure(t *testing.T) {
	s := startServer(t)
	target, _ := url.Parse(s.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var posts atomic.Int32
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			switch posts.Add(1) {
			case 1: // the server counts the batch, but the response is lost
				proxy.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			case 3:
				w.WriteHeader(http.StatusInternalServerError)
				return
			}
		}
		proxy.ServeHTTP(w, r)
	}))
	defer flaky.Close()
	proxied, file := connectClient(testkit.API{T: t, URL: flaky.URL, Key: s.Key}), "item,kind\n"+strings.Repeat("tea,view\n", 25_000)
	if report, err := proxied.tryImport("events", file, options{}); err == nil ||
		!strings.Contains(err.Error(), "stopped at line 10002") || report.Stored != 10_000 {
		t.Fatalf("expected an error at line 10002 after 10000 rows, got %v, %+v", err, report)
	}
	proxied.importContent("events", file, options{})
	if s.getViewCount("tea") != 25_000 {
		t.Fatalf("views of tea: expected 25000, got %v", s.getViewCount("tea"))
	}
}

func TestBatchIsRetriedAfterItemServerError(t *testing.T) {
	var posts atomic.Int32
	overloaded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusNoContent
		if r.Method == http.MethodPost && posts.Add(1) == 1 {
			status = http.StatusServiceUnavailable
		}
		fmt.Fprintf(w, `{"results": [{"status": 204}, {"status": %d}]}`, status)
	}))
	defer overloaded.Close()
	actual := connectClient(testkit.API{T: t, URL: overloaded.URL}).importContent("follows", "a,b\nc,d", options{})
	if actual != "Stored 2 rows" || posts.Load() != 2 {
		t.Errorf("expected 2 rows stored in 2 requests, got %q in %d", actual, posts.Load())
	}
}

func TestLargeRowsAreSplitAmongBatchesInOrder(t *testing.T) {
	s := startServer(t)
	var file strings.Builder
	file.WriteString("id,author,created_at,text\n")
	for i := range 600 { // 18 MB
		fmt.Fprintf(&file, "%d,ada,2025-01-01,%s\n", i, strings.Repeat("글", 10_000))
	}
	expectContains(t, s.importContent("posts", file.String(), options{}), "Stored 600 rows")
	page, err := s.Posts("ada", client.View{}).Page(t.Context(), "", 2)
	if err != nil || page.Items[0].ID != "599" || page.Items[1].ID != "598" {
		t.Fatalf("expected posts 599 and 598, got %.200v, %v", page, err)
	}
}
