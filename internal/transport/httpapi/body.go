package httpapi

import (
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/gofiber/fiber/v3"
	"github.com/valyala/fasthttp"

	"github.com/throng/throng/internal/operation"
	"github.com/throng/throng/internal/problem"
	"github.com/throng/throng/wire"
)

const (
	maxBodyBytes = 1 << 20 // except for a bulk write
	// A body up to smallBodyBytes costs no more than the connection's buffers, so it needs no budget.
	smallBodyBytes = 8 << 10
	// A larger body holds part of the budget, so it must deliver minBytesPerInterval in each readInterval.
	minBytesPerInterval = 192 << 10
	readInterval        = 3 * time.Second
)

var (
	errBodyBudgetExhausted = problem.Overloaded("too many large requests are in progress; retry later")
	errIncompleteBody      = problem.New(fiber.StatusBadRequest, "malformed",
		"the body was truncated or arrived at less than 64 KiB per second; retry, or send a smaller body")
)

// readBody returns the body and its share of bodyBudget, which the caller must release even after an error.
func (s *Server) readBody(o *operation.Operation, request *fasthttp.RequestCtx) (body []byte, reservedBytes int64, err error) {
	header, limit := &request.Request.Header, maxBodyBytes
	if o.WriteQueue != nil {
		limit = wire.MaxBatchBytes
	}
	length := header.ContentLength() // -1 if chunked, -2 if there is no body
	encoding := header.Peek(fiber.HeaderContentEncoding)
	switch {
	case length == 0 || length == -2:
		return nil, 0, nil
	case len(encoding) > 0 && string(encoding) != "identity":
		return nil, 0, problem.InvalidField("Content-Encoding", "is not supported; send the body uncompressed")
	case length > limit:
		return nil, 0, newBodyTooLargeError(limit)
	}
	maxBytes := length
	if length < 0 {
		maxBytes = limit + 1
	}
	// The budget is reserved only after smallBodyBytes have arrived, so an idle client holds none of it.
	body, err = fillBuffer(request, make([]byte, 0, min(maxBytes, smallBodyBytes)))
	if err == nil && len(body) < maxBytes {
		// Decoding batches only to reject them would take the writer's CPU time.
		if o.WriteQueue != nil {
			if err := o.WriteQueue.CheckQueueCapacity(); err != nil {
				return nil, 0, err
			}
		}
		reservedBytes = int64(maxBytes)
		if !s.bodyBudget.TryAcquire(reservedBytes) {
			return nil, 0, errBodyBudgetExhausted
		}
	}
	for err == nil && len(body) < maxBytes {
		capacity := maxBytes
		if length < 0 {
			capacity = min(maxBytes, 4*len(body))
		}
		body, err = fillBuffer(request, append(make([]byte, 0, capacity), body...))
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, reservedBytes, errIncompleteBody
	case len(body) > limit:
		return nil, reservedBytes, newBodyTooLargeError(limit)
	}
	return body, reservedBytes, nil
}

func newBodyTooLargeError(limit int) error {
	return problem.TooLarge("the body exceeds %s; send a smaller body", humanize.IBytes(uint64(limit)))
}

// fillBuffer reads until body is at its capacity. It returns io.EOF at the end of the request, and a timeout error if
// the client is slower than minBytesPerInterval.
func fillBuffer(request *fasthttp.RequestCtx, body []byte) ([]byte, error) {
	stream := request.RequestBodyStream()
	for len(body) < cap(body) {
		if len(body) >= smallBodyBytes {
			_ = request.Conn().SetReadDeadline(time.Now().Add(readInterval))
		}
		end := min(cap(body), len(body)+minBytesPerInterval)
		for len(body) < end {
			n, err := stream.Read(body[len(body):end])
			body = body[:len(body)+n]
			if err != nil {
				return body, err
			}
		}
	}
	return body, nil
}
