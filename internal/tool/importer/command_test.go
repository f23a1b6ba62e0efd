package importer_test

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/throng/throng/client"
	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/wire"
)

func startServerProcess(t *testing.T) server {
	return connectClient(testkit.StartServer(t, testkit.NewSQLiteConfig(t)).API)
}

// runCommand runs the throng binary against the server, and returns its combined output.
func (s server) runCommand(expectedStatus int, input string, args ...string) string {
	s.T.Helper()
	cmd := exec.Command(testkit.BuildBinary(s.T), args...)
	cmd.Dir, cmd.Stdin = s.T.TempDir(), strings.NewReader(input)
	cmd.Env = append(os.Environ(), "THRONG_URL="+s.URL, "THRONG_ADMIN_KEY="+s.Key)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != expectedStatus {
		s.T.Fatalf("throng %s: expected exit status %d, got %v:\n%s", args, expectedStatus, err, output)
	}
	return string(output)
}

func TestCommandOutputAndExitStatus(t *testing.T) {
	s, dir := startServerProcess(t), t.TempDir()
	report, exported := filepath.Join(dir, "report.txt"), filepath.Join(dir, "follows.csv.gz")
	expectContains(t, s.runCommand(0, "To,From,note\nb,a,x\n", "import", "follows", "-"), "user       ← from",
		"target     ← to", "not used: note", "Stored 1 row")
	expectContains(t, s.runCommand(3, "c d\n"+strings.Repeat("e e\n", 600), "import", "follows", "-", "--report", report),
		"Skipped 600 rows", "line 6:", "and 595 more")
	text, _ := os.ReadFile(report)
	if strings.Count(string(text), "\n") != 600 || !strings.Contains(string(text), "line 601: skipped: target is the user") {
		t.Errorf("expected 600 skipped rows in the report, got %.200s", text)
	}
	expectContains(t, s.runCommand(1, "e e\n", "import", "follows", "-"), "no row could be stored")
	expectContains(t, s.runCommand(1, "", "import", "follows", "absent.csv"), "absent.csv: ")
	expectContains(t, s.runCommand(1, "item\ntea", "import", "events", "-", "--ranking", "none"), `there is no ranking "none"`)

	expectContains(t, s.runCommand(0, "", "export", "follows", exported), "Wrote 2 rows")
	expectContains(t, s.runCommand(1, "", "export", "follows", exported), "--force")
	expectContains(t, s.runCommand(1, "", "export", "events", exported, "--ranking", "none", "--force"), "not_found")
	expectContains(t, s.runCommand(0, "", "import", "follows", exported), "Stored 2 rows") // the failed export did not modify the file
	files, _ := os.ReadDir(dir)
	if len(files) != 2 {
		t.Errorf("expected only the report and the export, got %v", files)
	}

	s.Key = "a-wrong-key-of-enough-length"
	expectContains(t, s.runCommand(1, "f g\n", "import", "follows", "-"), "rejected the key; set THRONG_ADMIN_KEY")
	s.Key = ""
	expectContains(t, s.runCommand(0, "f g\n", "import", "follows", "-", "--dry-run"), "Would store 1 row")
	expectContains(t, s.runCommand(1, "f g\n", "import", "follows", "-"), "there is no admin key")
}

// The expected values below were computed from the files without Throng.

func TestImportPublicGraph(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	t.Parallel()
	path, s := testkit.FindDataFile(t, "soc-Slashdot0902.txt.gz"), startServerProcess(t)
	expectContains(t, s.runCommand(3, "", "import", "follows", path), "948,464 rows", "Stored 870,161 rows; skipped 78,303")
	if user, err := s.User(t.Context(), "2494", ""); err != nil || user.Followers != 2552 {
		t.Fatalf("expected 2552 followers, got %v, %v", user, err)
	}
}

func TestImportPublicPlaces(t *testing.T) {
	testkit.SkipUnlessSlowTag(t)
	t.Parallel()
	importFile := func(t *testing.T, status int, name string, flags ...string) (server, string) {
		path, s := testkit.FindDataFile(t, name), startServerProcess(t)
		return s, s.runCommand(status, "", append([]string{"import", "places", path}, flags...)...)
	}
	findNearby := func(s server, lat, lon, radius float64, categories ...string) []wire.FoundPlace {
		return collectPages(s.T, s.Nearby(lat, lon, client.NearbyOptions{Radius: &radius, Filter: client.Filter{Categories: categories}}))
	}
	// countPlaces returns the number of places, and the number with hours, valid or moved to data.
	countPlaces := func(s server) string {
		places, withHours := collectPages(s.T, s.Places()), 0
		for _, p := range places {
			if p.Hours != "" || strings.Contains(string(p.Data), `"hours":`) {
				withHours++
			}
		}
		return fmt.Sprint(len(places), withHours)
	}
	expectValues := func(t *testing.T, expected string, actual ...any) {
		t.Helper()
		text := strings.TrimSpace(fmt.Sprintln(actual...))
		if text != expected {
			t.Errorf("expected %s, got %s", expected, text)
		}
	}

	t.Run("Berlin", func(t *testing.T) {
		s, output := importFile(t, 0, "osm_berlin_venues.csv")
		expectContains(t, output, "Stored 8,190 rows (1 already there)")
		expectContains(t, s.runCommand(0, "", "import", "places", testkit.FindDataFile(t, "osm_berlin_venues.csv")),
			"(8,190 already there)")
		found := findNearby(s, 52.52, 13.405, 500)
		// The file has two identical rows with hours, which become one place.
		expectValues(t, "8189 5636 120 35 BLOCK HOUSE 60.12", countPlaces(s), len(found),
			len(findNearby(s, 52.52, 13.405, 500, "cafe")), found[0].Name, *found[0].Distance)
	})
	t.Run("Copenhagen", func(t *testing.T) {
		s, _ := importFile(t, 0, "osm_copenhagen_pois.geojson", "--map", "categories=interest")
		expectValues(t, "2762 1384 Edison", countPlaces(s), findNearby(s, 55.6766107, 12.5366472, 1, "theatre")[0].Name)
	})
	t.Run("Seoul", func(t *testing.T) {
		s, _ := importFile(t, 0, "kr_cafes_seoul_utf8.csv")
		expectValues(t, "17103 0 380 1028", countPlaces(s), len(findNearby(s, 37.4979, 127.0276, 1000)),
			len(findNearby(s, 37.4979, 127.0276, 2000)))
	})
	t.Run("libraries", func(t *testing.T) {
		s, output := importFile(t, 3, "kr_libraries_cp949.csv", "--encoding", "cp949")
		expectContains(t, output, "Skipped 245 rows", "line 57: lat is missing", "3621", "line 980: lat is 127.7231", "look swapped")
		expectValues(t, "3549 0 이석영뉴미디어도서관", countPlaces(s), findNearby(s, 37.65815984, 127.2995319, 1)[0].Name)
		expectContains(t, s.runCommand(1, "", "import", "places", testkit.FindDataFile(t, "kr_libraries_cp949.csv")),
			"not UTF-8", "--encoding")
	})
	t.Run("airports", func(t *testing.T) {
		s, _ := importFile(t, 0, "world_airports.csv", "--map", "id=icao")
		found := findNearby(s, -16.7, 180, 200_000)
		expectValues(t, "28291 0 NFNM 13142 NFNH NFNS 1", countPlaces(s), found[0].ID, math.Round(*found[0].Distance),
			found[1].ID, found[2].ID, len(findNearby(s, -90, 0, 1000)))
	})
}

func TestImportPublicSales(t *testing.T) {
	t.Parallel()
	path, s := testkit.FindDataFile(t, "coffee_sales.csv"), startServerProcess(t)
	s.Request("PUT", "/v1/rankings/menu", `{"weights": {"order": 1}, "time_zone": "Europe/Kyiv"}`).ExpectStatus(201)
	for range 2 {
		expectContains(t, s.runCommand(0, "", "import", "events", path, "--ranking", "menu", "--map", "item=coffee_name"),
			"← datetime", "Stored 3,636 rows")
	}
	for board, expected := range map[client.Board]string{
		{Period: "all"}:                       "1 Americano with Milk 824, 2 Latte 782, 3 Americano 578, ",
		{Period: "month", Date: "2024-10-15"}: "1 Latte 120, 2 Americano with Milk 82, ",
		{Period: "week", Date: "2025-01-01"}:  "1 Americano with Milk 14, 2 Cappuccino 10, 3 Cortado 8, 4 Americano 7, 4 Latte 7, ",
	} {
		actual := ""
		for _, entry := range collectPages(t, s.Top("menu", board)) {
			actual += fmt.Sprintf("%d %s %v, ", entry.Rank, entry.Item, entry.Score)
		}
		if !strings.HasPrefix(actual, expected) {
			t.Errorf("%+v: expected the prefix %s, got %s", board, expected, actual)
		}
	}
}
