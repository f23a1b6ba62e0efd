// Package openapi builds the OpenAPI document from the registered operations, so that it cannot differ from them.
package openapi

import (
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/wire"
)

// An empty array is always encoded as [], so generated clients need not handle null.
func init() { huma.DefaultArrayNullable = false }

// BuildDocument returns the document as JSON. A schema is named after its Go type.
func BuildDocument(version string, operations []*operation.Operation) ([]byte, error) {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[wire.Data](), reflect.TypeFor[map[string]any]())
	document := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "Throng", Version: version,
			Description: "Feeds, nearby places, coupon drops and rankings.",
			License:     &huma.License{Name: "Apache-2.0", Identifier: "Apache-2.0"},
		},
		Components: &huma.Components{
			Schemas: schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{
				"bearer": {Type: "http", Scheme: "bearer", Description: "The admin key, or a user token."},
			},
		},
		Security: []map[string][]string{{"bearer": {}}},
	}
	for _, o := range operations {
		document.AddOperation(describeOperation(schemas, o))
	}
	return document.MarshalJSON()
}

func describeOperation(schemas huma.Registry, o *operation.Operation) *huma.Operation {
	describeContent := func(mediaType string, t reflect.Type) map[string]*huma.MediaType {
		if t == nil {
			return nil
		}
		registerPatchAliases(schemas, t)
		return map[string]*huma.MediaType{mediaType: {Schema: schemas.Schema(t, true, "")}}
	}
	tokenScope := o.Permission.Token.GetScope("DROP")
	result := &huma.Operation{
		OperationID: o.ID, Method: o.Method, Path: o.Path, Tags: []string{o.Tag},
		Summary: o.Summary, Description: o.Description, Responses: map[string]*huma.Response{},
	}
	if o.Permission.Token.IsOwnerOnly {
		result.Description += "\n\nThe user's own token may call this, with the scope `" + tokenScope + "`."
	} else if tokenScope != "" {
		result.Description += "\n\nA user token may call this, with the scope `" + tokenScope + "`."
	}
	for _, p := range o.Parameters {
		schema := huma.SchemaFromField(schemas, p.Field, p.Name)
		schema.Nullable = false
		result.Parameters = append(result.Parameters, &huma.Param{
			Name: p.Name, In: p.Location, Required: p.IsRequired, Description: schema.Description, Schema: schema,
		})
	}
	errorCodes := map[int]string{
		401: "unauthorized", 403: "forbidden", 422: "invalid", 429: "rate_limited", 503: "overloaded, unavailable, outcome_unknown",
	}
	if o.BodyType != nil {
		result.RequestBody = &huma.RequestBody{Required: true, Content: describeContent(operation.JSONMediaType, o.BodyType)}
		errorCodes[400], errorCodes[413] = "malformed", "too_large"
	}
	for status, codes := range o.ErrorCodes {
		errorCodes[status] = strings.TrimPrefix(errorCodes[status]+", "+codes, ", ")
	}
	addResponse := func(status int, suffix string, content map[string]*huma.MediaType) {
		result.Responses[strconv.Itoa(status)] = &huma.Response{Description: http.StatusText(status) + suffix, Content: content}
	}
	for status, codes := range errorCodes {
		addResponse(status, ": "+codes, describeContent(operation.ProblemMediaType, reflect.TypeFor[wire.Problem]()))
	}
	for _, status := range o.Statuses {
		addResponse(status, "", describeContent(o.MediaType, o.ResponseType))
	}
	return result
}

// registerPatchAliases documents each field of type wire.Patch[T] in body as a T.
func registerPatchAliases(schemas huma.Registry, body reflect.Type) {
	if body.Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(body) {
		if strings.HasPrefix(field.Type.String(), "wire.Patch[") {
			value, _ := field.Type.FieldByName("Value")
			schemas.RegisterTypeAlias(field.Type, value.Type)
		}
	}
}
