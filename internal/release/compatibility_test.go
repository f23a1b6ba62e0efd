package release

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/internal/testkit"
)

var releaseToWrite = flag.String("write-release", "", "write testdata/VERSION: the public interfaces of this tree")

func TestMain(m *testing.M) { testkit.Main(m) }

// Each function lists one public interface as declarations, one for each line, without prose. A release commits
// those lists, and every later version must have every line. It may have more.
var publicInterfaces = map[string]func(*testing.T) []string{
	"openapi":      listOpenAPIDeclarations,
	"command_line": listCommandLineDeclarations,
	"metrics":      listMetricDeclarations,
	"go":           listGoDeclarations,
}

func TestPublicInterfacesIncludeThoseOfEveryRelease(t *testing.T) {
	for _, name := range slices.Sorted(maps.Keys(publicInterfaces)) {
		t.Run(name, func(t *testing.T) {
			actual := slices.Compact(slices.Sorted(slices.Values(publicInterfaces[name](t))))
			if *releaseToWrite != "" {
				writeDeclarations(t, filepath.Join("testdata", *releaseToWrite, name+".txt"), actual)
			}
			paths, err := filepath.Glob(filepath.Join("testdata", "*", name+".txt"))
			if len(paths) == 0 {
				t.Fatalf("expected testdata/VERSION/%s.txt, got none (error %v)", name, err)
			}
			for _, path := range paths {
				content, err := os.ReadFile(path)
				testkit.RequireNoError(t, err)
				for expected := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n") {
					if _, found := slices.BinarySearch(actual, expected); !found {
						t.Errorf("%s: removed or changed: %s", path, expected)
					}
				}
			}
		})
	}
}

func writeDeclarations(t *testing.T, path string, declarations []string) {
	testkit.RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	testkit.RequireNoError(t, os.WriteFile(path, []byte(strings.Join(declarations, "\n")+"\n"), 0o644))
}
