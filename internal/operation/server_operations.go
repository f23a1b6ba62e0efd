package operation

import (
	"bytes"
	"net/http"

	"github.com/prometheus/common/expfmt"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/wire"
)

// addServerOperations registers the operations that belong to no domain.
func (r *registry) addServerOperations() {
	r.add(Operation{
		ID: "createToken", Pattern: "POST /v1/tokens", Tag: "Tokens", Summary: "Create a user token",
		Description: "The token lets an app send requests directly to Throng, only as that user and within its scopes.",
		Permission:  auth.TokensCreate, Statuses: []int{http.StatusCreated},
	}, func(_ *Context, in *struct{ Body wire.TokenRequest }) (wire.Token, error) {
		return r.Authenticator.IssueToken(in.Body)
	})

	r.add(Operation{
		ID: "getMetrics", Pattern: "GET /metrics", Tag: "Operations", Summary: "Get the metrics",
		Description: "Latency by route, batch sizes, queue depth, cache hits, journal lag and fan-out, as Prometheus text.",
		Permission:  auth.MetricsRead, MediaType: "text/plain",
	}, func(c *Context, _ *struct{}) (encoded[string], error) {
		format := expfmt.NewFormat(expfmt.TypeTextPlain)
		c.response.ContentType = string(format) // MediaType with a version
		families, err := r.Metrics.Gather()
		text := bytes.NewBuffer(c.borrowBuffer())
		for i := 0; err == nil && i < len(families); i++ {
			err = expfmt.NewEncoder(text, format).Encode(families[i])
		}
		return text.Bytes(), err
	})
}
