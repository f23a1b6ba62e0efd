package examples_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/throng/throng/internal/server/servertest"
	"github.com/throng/throng/internal/testkit"
)

// A thousandth of a degree of latitude is 111.2 m.
const expectedOutput = `example-grace wrote: Hello
Corner Cafe is open, 111 m away
example-ada holds coupon 1
example-grace: sold out
#1 latte, score 5
#2 mocha, score 1
`

func runProgram(server testkit.API, dir, program string, args ...string) string {
	server.T.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, server.T.Output()
	cmd.Env = append(os.Environ(), "THRONG_URL="+server.URL, "THRONG_ADMIN_KEY="+server.Key)
	output, err := cmd.Output()
	if err != nil {
		server.T.Fatalf("%s %s: %v\n%s", program, args, err, output)
	}
	return string(output)
}

func expectOutputOnTwoRuns(server testkit.API, dir, program string, args ...string) {
	server.T.Helper()
	for range 2 {
		actual := runProgram(server, dir, program, args...)
		if actual != expectedOutput {
			server.T.Fatalf("expected:\n%sgot:\n%s", expectedOutput, actual)
		}
	}
}

func TestGoExampleIsIdempotent(t *testing.T) {
	expectOutputOnTwoRuns(servertest.Start(t, testkit.NewSQLiteConfig(t)), "go", "go", "run", ".")
}

func TestTypeScriptExampleIsIdempotent(t *testing.T) {
	npm := testkit.FindProgram(t, "npm", "npm")
	if _, err := os.Stat("typescript/node_modules"); err != nil {
		testkit.SkipMissingDependency(t, "the example's packages are not installed; run npm ci in examples/typescript")
	}
	server := servertest.Start(t, testkit.NewSQLiteConfig(t))
	runProgram(server, "typescript", npm, "run", "compile")
	expectOutputOnTwoRuns(server, "typescript", npm, "start", "--silent")
}
