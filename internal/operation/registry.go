package operation

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/throng/throng/internal/auth"
	"github.com/throng/throng/internal/domain/drops"
	"github.com/throng/throng/internal/domain/feed"
	"github.com/throng/throng/internal/domain/places"
	"github.com/throng/throng/internal/domain/rankings"
)

// Config holds the dependencies of the operations.
type Config struct {
	Feed          *feed.Feed
	Places        *places.Places
	Drops         *drops.Drops
	Rankings      *rankings.Rankings
	Authenticator *auth.Authenticator
	Metrics       prometheus.Gatherer
	// HeartbeatInterval is the time between the comments of an event stream. The default is 10 seconds.
	HeartbeatInterval time.Duration
}

// registry collects the operations. Their handlers are closures over it.
type registry struct {
	Config
	shutdown   context.Context
	operations []*Operation
}

// NewRegistry returns all operations, the most frequent first, because a router tries them in order.
// Canceling shutdown ends streams and long polls.
func NewRegistry(shutdown context.Context, config Config) []*Operation {
	config.HeartbeatInterval = cmp.Or(config.HeartbeatInterval, 10*time.Second)
	r := &registry{Config: config, shutdown: shutdown}
	r.addTimelineOperations()
	r.addClaimOperations()
	r.addSearchOperations()
	r.addEventOperations()
	r.addBoardOperations()
	r.addReactionOperations()
	r.addPostOperations()
	r.addRelationOperations()
	r.addUserOperations()
	r.addPlaceOperations()
	r.addHolidayOperations()
	r.addRankingOperations()
	r.addDropOperations()
	r.addCheckoutOperations()
	r.addClaimListOperations()
	r.addServerOperations()
	return r.operations
}

// add registers an operation. The tagged fields of In are its parameters (see Parameter), and a field named Body
// receives the JSON body. Out is marshaled as JSON unless it is a customResponse.
func (r *registry) add[In, Out any](o Operation, handler func(*Context, *In) (Out, error)) {
	if o.Permission.Scope == "" {
		panic("operation " + o.ID + " declares no Permission")
	}
	o.Method, o.Path, _ = strings.Cut(o.Pattern, " ")
	o.authenticator, o.pathSegments = r.Authenticator, strings.Split(o.Path, "/")
	o.Parameters, o.ResponseType = listParameters(reflect.TypeFor[In]()), getDocumentedType(reflect.TypeFor[Out]())
	if field, ok := reflect.TypeFor[In]().FieldByName("Body"); ok {
		o.BodyType, o.bodyIndex = getDocumentedType(field.Type), field.Index
	}
	if o.ResponseType == nil {
		o.Statuses = []int{http.StatusNoContent}
	} else {
		o.MediaType = cmp.Or(o.MediaType, JSONMediaType)
	}
	if o.Statuses == nil {
		o.Statuses = []int{http.StatusOK}
	}
	o.newInput = func() any { return new(In) }
	o.handle = func(c *Context) error {
		if in, ok := c.input.(interface{ resolveViewer(auth.Principal) error }); ok {
			if err := in.resolveViewer(c.principal); err != nil {
				return err
			}
		}
		out, err := handler(c, c.input.(*In))
		if err != nil {
			return err
		}
		return c.encodeResponse(out)
	}
	r.operations = append(r.operations, &o)
}

// getDocumentedType returns the wire type that t, the type of a body or a response, stands for.
func getDocumentedType(t reflect.Type) reflect.Type {
	if wrapper, ok := reflect.Zero(t).Interface().(interface{ wireType() reflect.Type }); ok {
		return wrapper.wireType()
	}
	return t
}

var (
	okOrCreated = []int{http.StatusOK, http.StatusCreated} // the handler calls Context.withCreatedStatus
	notFound    = map[int]string{404: "not_found"}
)
