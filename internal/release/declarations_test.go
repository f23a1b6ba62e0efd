package release

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/throng/throng/internal/testkit"
)

func listOpenAPIDeclarations(t *testing.T) []string {
	response := testkit.StartServer(t, testkit.NewSQLiteConfig(t)).Request("GET", "/openapi.json", nil)
	document := testkit.Decode[map[string]any](response.ExpectStatus(200))
	delete(document, "info")
	return flattenOpenAPI(nil, document)
}

var errorStatusPattern = regexp.MustCompile(`^[45]\d\d$`)

// flattenOpenAPI returns the path and value of each scalar under node. Array order is not part of a path.
func flattenOpenAPI(path []string, node any) (lines []string) {
	switch node := node.(type) {
	case map[string]any:
		var parent string
		if len(path) > 0 {
			parent = path[len(path)-1]
		}
		if parent == "parameters" {
			path = slices.Concat(path, []string{fmt.Sprint(node["in"], ":", node["name"])})
		}
		for key, child := range node {
			switch {
			case key == "description" && errorStatusPattern.MatchString(parent):
				_, codes, _ := strings.Cut(child.(string), ": ") // as in "Conflict: not_open, closed"
				for code := range strings.SplitSeq(codes, ", ") {
					lines = append(lines, flattenOpenAPI(path, code)...)
				}
			case parent == "properties" || !slices.Contains([]string{"description", "summary", "examples"}, key):
				lines = append(lines, flattenOpenAPI(slices.Concat(path, []string{key}), child)...)
			}
		}
		if len(lines) == 0 {
			return flattenOpenAPI(path, "{}")
		}
	case []any:
		for _, child := range node {
			lines = append(lines, flattenOpenAPI(path, child)...)
		}
	default:
		lines = append(lines, fmt.Sprint(strings.Join(path, " "), " = ", node))
	}
	return lines
}

var (
	commandPattern = regexp.MustCompile(`(?m)^  ([a-z]+)\b`)
	// An option is an argument or a flag, with the default value or placeholder that kong prints after it.
	optionPattern   = regexp.MustCompile(`(?m)^ {2,6}(\[?<[a-z-]+>\]?|(?:-\w, )?--[a-z-]+(?:=\S+)?)(?:  |$)`)
	variablePattern = regexp.MustCompile(`\$THRONG_\w+`)
)

func listCommandLineDeclarations(t *testing.T) (lines []string) {
	binary := testkit.BuildBinary(t)
	readHelp := func(args ...string) string {
		return runCommand(t, "", []string{"COLUMNS=1000"}, binary, append(args, "--help")...)
	}
	_, commands, _ := strings.Cut(readHelp(), "Commands:")
	for _, command := range commandPattern.FindAllStringSubmatch(commands, -1) {
		help := readHelp(command[1])
		lines = append(lines, command[1])
		for _, option := range optionPattern.FindAllStringSubmatch(help, -1) {
			lines = append(lines, command[1]+" "+option[1])
		}
		for _, variable := range variablePattern.FindAllString(help, -1) {
			lines = append(lines, command[1]+" "+variable)
		}
	}
	return lines
}

var (
	metricTypePattern = regexp.MustCompile(`(?m)^# TYPE (throng_\w+ \w+)$`)
	seriesPattern     = regexp.MustCompile(`(?m)^(throng_\w+)\{(.*)\} \S+$`)
	labelPattern      = regexp.MustCompile(`\w+="[^"]*"`)
)

// The server runs on PostgreSQL, which adds the replica metrics. The request creates the error and latency series.
func listMetricDeclarations(t *testing.T) (lines []string) {
	server := testkit.StartServer(t, testkit.NewPostgresConfig(t))
	server.Request("GET", "/v1/posts/absent", nil).ExpectStatus(404)
	text := string(server.Request("GET", "/metrics", nil).ExpectStatus(200).Body)
	for _, metric := range metricTypePattern.FindAllStringSubmatch(text, -1) {
		lines = append(lines, metric[1])
	}
	for _, series := range seriesPattern.FindAllStringSubmatch(text, -1) {
		for _, label := range labelPattern.FindAllString(series[2], -1) {
			lines = append(lines, series[1]+" "+label)
		}
	}
	return lines
}

func listGoDeclarations(t *testing.T) (lines []string) {
	exportData := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(runCommand(t, "", nil, "go", "list", "-export", "-f", "{{.Export}}", path))
	})
	for _, name := range []string{"client", "wire"} {
		pkg, err := exportData.Import(module + "/" + name)
		testkit.RequireNoError(t, err)
		for _, identifier := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(identifier); object.Exported() {
				lines = append(lines, describeObject(name+"."+identifier, object)...)
			}
		}
	}
	return lines
}

func describeObject(name string, object types.Object) (lines []string) {
	if constant, ok := object.(*types.Const); ok {
		return []string{fmt.Sprint(name, " ", formatType(object.Type()), " = ", constant.Val())}
	}
	if _, ok := object.(*types.TypeName); !ok {
		return []string{name + " " + formatType(object.Type())}
	}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		lines = append(lines, name+" struct")
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				jsonTag := reflect.StructTag(fields.Tag(i)).Get("json")
				lines = append(lines, fmt.Sprintf("%s.%s %s json:%q", name, field.Name(), formatType(field.Type()), jsonTag))
			}
		}
	} else {
		lines = append(lines, name+" "+formatType(object.Type().Underlying()))
	}
	if named, ok := object.Type().(*types.Named); ok {
		for method := range named.Methods() {
			if method.Exported() {
				lines = append(lines, name+"."+method.Name()+" "+formatType(method.Type()))
			}
		}
	}
	return lines
}

// formatType omits the names of parameters, which callers cannot depend on.
func formatType(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	formatTuple := func(tuple *types.Tuple) string {
		var elements []string
		for variable := range tuple.Variables() {
			elements = append(elements, formatType(variable.Type()))
		}
		return strings.Join(elements, ", ")
	}
	parameters := formatTuple(signature.Params())
	if signature.Variadic() {
		parameters += "..."
	}
	return fmt.Sprintf("func(%s) (%s)", parameters, formatTuple(signature.Results()))
}
