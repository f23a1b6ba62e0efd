package httpapi

import (
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/gofiber/fiber/v3"
	"github.com/gofiber/fiber/v3/middleware/etag"

	"github.com/throng/throng/internal/console"
	"github.com/throng/throng/wire"
)

// consolePolicy allows data: images because Leaflet cancels a tile request by setting its source to one.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; img-src 'self' data:"

var (
	// tileOriginPattern captures an origin that is safe to append to consolePolicy. The host may start with {s}.
	tileOriginPattern      = regexp.MustCompile(`^(https?://(?:\{s\}\.)?[A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?)/`)
	tilePlaceholderRemover = strings.NewReplacer("{z}", "", "{x}", "", "{y}", "", "{-y}", "", "{s}", "", "{r}", "")
)

// ValidateTileURL checks a value for Config.TileURL.
func ValidateTileURL(tileURL string) error {
	template, _, _ := strings.Cut(tileURL, "#")
	hasCoordinates := strings.Contains(template, "{z}") && strings.Contains(template, "{x}") &&
		(strings.Contains(template, "{y}") || strings.Contains(template, "{-y}"))
	hasUnknownPlaceholder := strings.Contains(tilePlaceholderRemover.Replace(template), "{")
	if tileURL == "" || tileOriginPattern.MatchString(template) && hasCoordinates && !hasUnknownPlaceholder {
		return nil
	}
	return fmt.Errorf("--tile-url %q is not a tile URL template such as https://tiles.example.com/{z}/{x}/{y}.png", tileURL)
}

func (s *Server) addConsoleRoutes() {
	policy := consolePolicy
	if match := tileOriginPattern.FindStringSubmatch(s.config.TileURL); match != nil {
		policy += " " + strings.Replace(match[1], "{s}", "*", 1)
	}
	names, _ := fs.Glob(console.Files, "*") // cannot fail: the pattern is valid
	for _, name := range names {
		content, _ := fs.ReadFile(console.Files, name) // cannot fail: the file is embedded
		entityTag, route := string(etag.Generate(content)), "/console/"+name
		if name == "index.html" {
			route = "/"
		}
		s.app.Get(route, func(f fiber.Ctx) error {
			f.Set(fiber.HeaderContentSecurityPolicy, policy)
			f.Set(fiber.HeaderXContentTypeOptions, "nosniff")
			f.Set(fiber.HeaderCacheControl, "no-cache")
			f.Set(fiber.HeaderETag, entityTag)
			if f.Get(fiber.HeaderIfNoneMatch) == entityTag {
				return f.SendStatus(fiber.StatusNotModified)
			}
			return f.Type(path.Ext(name), "utf-8").Send(content)
		})
	}
	s.app.Get("/console/settings", s.serveConsoleSettings)
}

// serveConsoleSettings requires the admin key, because TileURL can contain the API key of a tile provider.
func (s *Server) serveConsoleSettings(f fiber.Ctx) error {
	principal, err := s.authenticateRequest(f.RequestCtx(), false)
	if err == nil {
		err = principal.RequireAdmin()
	}
	if err != nil {
		return err
	}
	template, credit, _ := strings.Cut(s.config.TileURL, "#")
	f.Set(fiber.HeaderCacheControl, "no-store")
	return json.MarshalWrite(f.Type("json"), struct {
		Version    string    `json:"version"`
		TileURL    string    `json:"tile_url,omitzero"`
		TileCredit string    `json:"tile_credit,omitzero"`
		Outlines   wire.Data `json:"outlines,omitzero"`
	}{s.config.Version, template, credit, s.config.MapOutlines})
}
