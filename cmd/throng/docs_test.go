package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/throng/throng/internal/testkit"
	"github.com/throng/throng/internal/testkit/postgres"
)

func readDocument(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join(testkit.RepositoryRoot(), name))
	testkit.RequireNoError(t, err)
	return string(text)
}

// Runs the README's console blocks verbatim, on a free port. "…" in the documented output matches any text.
func TestREADMECommandsProduceDocumentedOutput(t *testing.T) {
	testkit.FindProgram(t, "curl", "curl")
	port, err := postgres.FindFreePort()
	testkit.RequireNoError(t, err)
	address, dir, readme := fmt.Sprint("127.0.0.1:", port), t.TempDir(), readDocument(t, "README.md")
	searchPath := filepath.Dir(testkit.BuildBinary(t)) + ":" + os.Getenv("PATH")
	env := []string{"PATH=" + searchPath, "THRONG_LISTEN=" + address, "THRONG_URL=http://" + address}

	arguments := regexp.MustCompile("```sh\ngo run ./cmd/throng (.*)\n").FindStringSubmatch(readme)[1]
	server := exec.Command(testkit.BuildBinary(t), strings.Fields(arguments)...)
	server.Dir, server.Env = dir, env
	testkit.RequireNoError(t, server.Start())
	defer func() { _ = server.Process.Kill(); _ = server.Wait() }()
	testkit.WaitUntil(t, "the server is ready", func() bool {
		response, err := testkit.API{URL: "http://" + address}.TryRequest("GET", "/readyz", nil)
		return err == nil && response.Status == 200
	})

	var variables string
	var commandCount int
	for _, block := range regexp.MustCompile("(?s)```console(\n.*?)```").FindAllStringSubmatch(readme, -1) {
		for _, step := range strings.Split(block[1], "\n$ ")[1:] {
			command, expected, _ := strings.Cut(step, "\n")
			if regexp.MustCompile(`^\w+=`).MatchString(command) {
				variables += command + "\n"
				continue
			}
			shell := exec.Command("sh", "-ec", variables+strings.ReplaceAll(command, "localhost:7070", address))
			shell.Dir, shell.Env = dir, env
			actual, err := shell.Output()
			pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(expected)), "…", ".*") + `\s*$`
			commandCount++
			if err != nil || !regexp.MustCompile(pattern).Match(actual) {
				t.Errorf("%s\nexpected %s\ngot %s (%v)", command, expected, actual, err)
			}
		}
	}
	if commandCount < 10 {
		t.Fatalf("expected at least 10 commands, got %d", commandCount)
	}
}

func TestEveryServerFlagIsDocumented(t *testing.T) {
	help, err := exec.Command(testkit.BuildBinary(t), "serve", "--help").Output()
	testkit.RequireNoError(t, err)
	doc := readDocument(t, "docs/configuration.md")
	flags := regexp.MustCompile(`(?m)^\s+(--[a-z-]+)`).FindAllStringSubmatch(string(help), -1)
	for _, flag := range flags {
		if !strings.Contains(doc, "`"+flag[1]+"`") {
			t.Errorf("docs/configuration.md lacks %s", flag[1])
		}
	}
	if len(flags) < 20 {
		t.Fatalf("expected at least 20 flags, got %d", len(flags))
	}
}

func TestDocumentationLinksResolve(t *testing.T) {
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, err := filepath.Glob(filepath.Join(testkit.RepositoryRoot(), pattern))
		testkit.RequireNoError(t, err)
		pages = append(pages, found...)
	}
	for _, page := range pages {
		text, err := os.ReadFile(page)
		testkit.RequireNoError(t, err)
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}
