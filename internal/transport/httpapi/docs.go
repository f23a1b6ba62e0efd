package httpapi

import (
	"path"
	"sync"

	"github.com/gofiber/fiber/v3"
	"github.com/swaggest/swgui/v5/static"

	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/transport/openapi"
)

const (
	docsPage = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Throng API</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/docs/swagger-ui.css">
<div id="docs"></div>
<script src="/docs/swagger-ui-bundle.js"></script>
<script src="/docs/start.js"></script>
`
	docsScript = `SwaggerUIBundle({url: "/openapi.json", dom_id: "#docs", deepLinking: true, validatorUrl: null})`
	docsPolicy = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
)

// addDocsRoutes serves the OpenAPI document and an embedded copy of Swagger UI, without authentication.
func (s *Server) addDocsRoutes(operations []*operation.Operation) {
	getDocument := sync.OnceValues(func() ([]byte, error) { return openapi.BuildDocument(s.config.Version, operations) })
	s.app.Get("/openapi.json", func(f fiber.Ctx) error {
		document, err := getDocument()
		if err != nil {
			return err
		}
		return f.Type("json").Send(document)
	})
	s.app.Get("/docs", func(f fiber.Ctx) error {
		f.Set(fiber.HeaderContentSecurityPolicy, docsPolicy)
		return f.Type("html", "utf-8").SendString(docsPage)
	})
	s.app.Get("/docs/start.js", func(f fiber.Ctx) error { return f.Type("js").SendString(docsScript) })
	for _, name := range []string{"swagger-ui.css", "swagger-ui-bundle.js"} {
		s.app.Get("/docs/"+name, func(f fiber.Ctx) error {
			compressed, err := static.FS.ReadFile(name + ".gz")
			if err != nil {
				return err
			}
			f.Set(fiber.HeaderContentEncoding, "gzip")
			return f.Type(path.Ext(name), "utf-8").Send(compressed)
		})
	}
}
