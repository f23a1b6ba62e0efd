package operation

import (
	"cmp"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/internal/validate"
)

const timeFormatHint = "an RFC 3339 time such as 2026-01-31T09:30:00Z"

// Parameter is an input field with the tag path, query or header. Its type is string, bool, int, int64, float64 or
// time.Time, or a pointer to one, which stays nil if the parameter is absent.
//
// The tags default, required, minimum, maximum and enum are both enforced and documented. A path parameter or one with
// format:"id" must be a valid id, and one with format:"date" must not be empty.
type Parameter struct {
	Field          reflect.StructField
	Location, Name string
	IsRequired     bool

	placeholder      string // "{Name}"
	defaultValue     string
	format           string
	minimum, maximum float64
	enum             []string
}

type pageParameters struct {
	Limit  int    `query:"limit" default:"20" minimum:"1" maximum:"1000" doc:"The maximum number of items in the page."`
	Cursor string `query:"cursor" doc:"The value of next in the previous page."`
}

func listParameters(inputType reflect.Type) (parameters []Parameter) {
	for _, field := range reflect.VisibleFields(inputType) {
		parseBound := func(tag string, fallback float64) float64 {
			if bound, err := strconv.ParseFloat(field.Tag.Get(tag), 64); err == nil {
				return bound
			}
			return fallback
		}
		for _, location := range []string{"path", "query", "header"} {
			if name, ok := field.Tag.Lookup(location); ok {
				parameters = append(parameters, Parameter{
					Field: field, Location: location, Name: name, placeholder: "{" + name + "}",
					IsRequired:   location == "path" || field.Tag.Get("required") == "true",
					defaultValue: field.Tag.Get("default"),
					format:       field.Tag.Get("format"),
					minimum:      parseBound("minimum", math.Inf(-1)),
					maximum:      parseBound("maximum", math.Inf(1)),
					enum:         strings.FieldsFunc(field.Tag.Get("enum"), func(r rune) bool { return r == ',' })})
			}
		}
	}
	return parameters
}

func (c *Context) bindParameters(pathSegments []string, query string) error {
	parameters, input := c.operation.Parameters, reflect.ValueOf(c.input).Elem()
	var boundMask uint64
	for pair := range strings.SplitSeq(query, "&") {
		if pair == "" {
			continue
		}
		rawName, rawValue, _ := strings.Cut(pair, "=")
		name, _ := url.QueryUnescape(rawName)
		i := slices.IndexFunc(parameters, func(p Parameter) bool { return p.Name == name && p.Location == "query" })
		if i < 0 {
			return c.operation.newUnknownParameterError(rawName)
		}
		value, err := url.QueryUnescape(rawValue)
		if err != nil {
			return newEscapeError(name)
		}
		if boundMask&(1<<i) != 0 {
			return problem.InvalidField(name, "is given twice; give it once")
		}
		boundMask |= 1 << i
		if err := parameters[i].setValue(input, value); err != nil {
			return err
		}
	}
	for i := range parameters {
		p := &parameters[i]
		var err error
		switch {
		case boundMask&(1<<i) != 0:
		case p.Location == "path":
			value, escapeErr := c.operation.getPathValue(pathSegments, p.placeholder)
			if escapeErr != nil {
				return newEscapeError(p.Name)
			}
			err = p.setValue(input, strings.Clone(value))
		case p.Location == "header" && c.transport.GetHeader(p.Name) != nil:
			err = p.setValue(input, string(c.transport.GetHeader(p.Name)))
		case p.defaultValue != "":
			err = p.setValue(input, p.defaultValue)
		case p.IsRequired:
			err = problem.InvalidField(p.Name, "is missing; add it to the %s", p.Location)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// getPathValue returns the segment at placeholder, or "" if o.Path has none. The path is split before it is unescaped,
// so that an id can contain a slash.
func (o *Operation) getPathValue(pathSegments []string, placeholder string) (string, error) {
	if i := slices.Index(o.pathSegments, placeholder); i >= 0 {
		return url.PathUnescape(pathSegments[i])
	}
	return "", nil
}

func newEscapeError(name string) error {
	return problem.InvalidField(name, "has an invalid percent-escape; write a literal %% as %%25")
}

func (o *Operation) newUnknownParameterError(name string) error {
	var names []string
	for _, p := range o.Parameters {
		if p.Location == "query" {
			names = append(names, p.Name)
		}
	}
	return problem.Invalid("%.40q is not a query parameter; this operation takes %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

func (p *Parameter) setValue(input reflect.Value, text string) error {
	field := input.FieldByIndex(p.Field.Index)
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch field.Kind() {
	case reflect.String:
		field.SetString(text)
		return p.validateText(text)
	case reflect.Bool:
		if text != "true" && text != "false" {
			return p.newValueError(text, "true or false")
		}
		field.SetBool(text == "true")
	case reflect.Int, reflect.Int64:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return p.newValueError(text, "an integer")
		}
		field.SetInt(n)
		return p.validateRange(text, float64(n))
	case reflect.Float64:
		n, ok := validate.ParseNumber(text)
		if !ok {
			return p.newValueError(text, "a number")
		}
		field.SetFloat(n)
		return p.validateRange(text, n)
	default:
		// The plus sign of an unescaped offset such as +09:00 is decoded as a space.
		t, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
		if err != nil {
			return p.newValueError(text, timeFormatHint)
		}
		field.Set(reflect.ValueOf(t))
	}
	return nil
}

func (p *Parameter) validateText(text string) error {
	switch {
	case p.Location == "path" || p.format == "id":
		return validate.ID(p.Name, text)
	case p.format == "date" && text == "": // the domains read "" as an absent date
		return problem.InvalidField(p.Name, "is empty; give a date such as 2026-01-31, or omit it")
	case len(p.enum) > 0 && !slices.Contains(p.enum, text):
		return p.newValueError(text, "one of "+strings.Join(p.enum, ", "))
	case !utf8.ValidString(text) || strings.IndexByte(text, 0) >= 0:
		return p.newValueError(text, "UTF-8 text without NUL")
	}
	return nil
}

func (p *Parameter) validateRange(text string, n float64) error {
	switch {
	case n < p.minimum:
		return problem.InvalidField(p.Name, "is %s; the minimum is %s", text, p.Field.Tag.Get("minimum"))
	case n > p.maximum:
		return problem.InvalidField(p.Name, "is %s; the maximum is %s", text, p.Field.Tag.Get("maximum"))
	}
	return nil
}

func (p *Parameter) newValueError(text, expected string) error {
	return problem.InvalidField(p.Name, "is %.40q; it must be %s", text, expected)
}
