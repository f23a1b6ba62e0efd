package httpconn_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/throng/throng/internal/transport/httpconn"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// echoRequest responds with the method and the path, and with the body unless the path is /ignore.
func echoRequest(request *fasthttp.RequestCtx) {
	fmt.Fprintf(request, "%s %s ", request.Method(), request.Path())
	if body := request.RequestBodyStream(); body != nil && string(request.Path()) != "/ignore" {
		if _, err := io.Copy(request, body); err != nil {
			request.SetStatusCode(400)
		}
	}
}

// opaqueListener hides the *net.TCPConn, as TLS does, which disables rawSocket.
type opaqueListener struct{ net.Listener }

func (l opaqueListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return struct{ net.Conn }{conn}, err
}

func newListener(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func startServer(listener net.Listener, server *httpconn.Server) net.Listener {
	server.WriteTimeout = time.Minute
	server.Reject = func(request *fasthttp.RequestCtx, cause error) { request.Error(cause.Error(), 400) }
	go func() { _ = server.Serve(listener) }()
	return listener
}

type testClient struct {
	t *testing.T
	net.Conn
	reader *bufio.Reader
}

func dialServer(t *testing.T, listener net.Listener) testClient {
	conn, err := net.Dial("tcp", listener.Addr().String())
	requireNoError(t, err)
	t.Cleanup(func() { conn.Close() })
	requireNoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return testClient{t, conn, bufio.NewReader(conn)}
}

// readResponse parses the next response with net/http and summarizes it.
func (c testClient) readResponse(method string) string {
	c.t.Helper()
	response, err := http.ReadResponse(c.reader, &http.Request{Method: method})
	requireNoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s close=%t truncated=%t", response.StatusCode, body, response.Close, err != nil)
}

func (c testClient) expectResponse(request, expected string) {
	c.t.Helper()
	fmt.Fprint(c, request)
	actual := c.readResponse("GET")
	if actual != expected {
		c.t.Fatalf("%.80q: expected %q, got %.200q", request, expected, actual)
	}
}

func (c testClient) expectClosed() {
	c.t.Helper()
	if rest, err := io.ReadAll(c.reader); len(rest) > 0 || err != nil {
		c.t.Fatalf("expected EOF, got %.200q, %v", rest, err)
	}
}

const getRequest = "GET /a HTTP/1.1\r\nHost: x\r\n\r\n"

func newRandomRequest(random *rand.Rand) (method, text string) {
	method = []string{"GET", "HEAD", "POST", "PUT"}[random.IntN(4)]
	path := []string{"/a", "/b", "/ignore"}[random.IntN(3)]
	text = fmt.Sprintf("%s %s HTTP/1.1\r\nHost: x\r\nPadding: %s\r\n", method, path, strings.Repeat("p", random.IntN(5000)))
	if method == "GET" || method == "HEAD" {
		return method, text + "\r\n"
	}
	body := strings.Repeat(getRequest, 1+random.IntN(1<<random.IntN(11))) // a body must never be parsed as requests
	splitIndex := 1 + random.IntN(len(body)-1)
	if random.IntN(2) == 0 {
		return method, text + fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n",
			splitIndex, body[:splitIndex], len(body)-splitIndex, body[splitIndex:])
	}
	return method, text + fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body)
}

func TestResponsesMatchFasthttpServerForFragmentedRequests(t *testing.T) {
	reference := newListener(t)
	go func() {
		_ = (&fasthttp.Server{Handler: echoRequest, StreamRequestBody: true, ReadBufferSize: 8192}).Serve(reference)
	}()
	listeners := []net.Listener{
		reference,
		startServer(newListener(t), &httpconn.Server{Handler: echoRequest}),
		startServer(opaqueListener{newListener(t)}, &httpconn.Server{Handler: echoRequest}),
	}
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var methods []string
		var all []byte
		for range 20 {
			method, text := newRandomRequest(random)
			methods, all = append(methods, method), append(all, text...)
		}
		var expected []string
		for n, listener := range listeners {
			c, random := dialServer(t, listener), rand.New(rand.NewPCG(seed, 1))
			go func() {
				for rest := bytes.NewBuffer(all); rest.Len() > 0; {
					_, _ = c.Write(rest.Next(1 + random.IntN(1<<random.IntN(16))))
				}
			}()
			for i, method := range methods {
				actual := c.readResponse(method)
				if n == 0 {
					expected = append(expected, actual)
				} else if actual != expected[i] {
					t.Fatalf("seed %d, listener %d, request %d: expected %.100q, got %.100q", seed, n, i, expected[i], actual)
				}
			}
		}
	}
}

func TestResponsesThatCloseTheConnection(t *testing.T) {
	listener := startServer(newListener(t), &httpconn.Server{Handler: echoRequest})
	for _, testCase := range []struct{ request, expected string }{
		{"GET /a HTTP/1.0\r\n\r\n", "200 GET /a  close=true truncated=false"},
		{"GET /a HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n", "200 GET /a  close=true truncated=false"},
		{"GET /a HTTP/1.1\r\nHost: a b\r\n\r\n", "400 malformed HTTP request close=true truncated=false"},
		{"nonsense\r\n\r\n" + getRequest, "400 malformed HTTP request close=true truncated=false"},
		{"GET /" + strings.Repeat("a", 100_000), "400 request header is too large close=true truncated=false"},
		{
			"PUT /a HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n" + getRequest,
			"400 PUT /a  close=true truncated=false",
		},
		{
			"PUT /ignore HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nshort",
			"200 PUT /ignore  close=true truncated=false",
		},
		{
			"PUT /ignore HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\nExpect: 100-continue\r\n\r\n",
			"200 PUT /ignore  close=true truncated=false",
		},
	} {
		c := dialServer(t, listener)
		c.expectResponse("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", "200 GET /a  close=false truncated=false")
		c.expectResponse(testCase.request, testCase.expected)
		c.expectClosed()
	}
}

func TestContinueIsSentOnFirstReadAndTruncatedBodyFails(t *testing.T) {
	c := dialServer(t, startServer(newListener(t), &httpconn.Server{Handler: echoRequest}))
	c.expectResponse("PUT /a HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n",
		"100  close=false truncated=false")
	c.expectResponse("hi", "200 PUT /a hi close=false truncated=false")
	fmt.Fprint(c, "PUT /a HTTP/1.1\r\nHost: x\r\nContent-Length: 3\r\n\r\nhi")
	requireNoError(t, c.Conn.(*net.TCPConn).CloseWrite())
	c.expectResponse("", "400 PUT /a hi close=true truncated=false")
}

func TestResponseLargerThanSocketBufferIsComplete(t *testing.T) {
	large := strings.Repeat("0123456789", 2_000_000)
	handler := func(request *fasthttp.RequestCtx) { request.SetBodyString(large) }
	c := dialServer(t, startServer(newListener(t), &httpconn.Server{Handler: handler}))
	for range 2 {
		fmt.Fprint(c, getRequest)
		if c.readResponse("GET") != "200 "+large+" close=false truncated=false" {
			t.Fatal("response body differs from the handler's")
		}
	}
}

func TestStreamIsTerminatedOnlyIfWriterSucceeds(t *testing.T) {
	flushErrors := make(chan error, 1)
	listener := startServer(newListener(t), &httpconn.Server{Handler: func(request *fasthttp.RequestCtx) {
		shouldFail := string(request.Path()) == "/fail"
		httpconn.Stream(request, func(w *bufio.Writer, _ <-chan struct{}) error {
			fmt.Fprint(w, "first,")
			flushErrors <- w.Flush()
			if shouldFail {
				return errors.New("injected stream error")
			}
			fmt.Fprint(w, "last")
			return nil
		})
	}})
	for _, c := range []struct{ method, path, expected string }{
		{"GET", "/a", "200 first,last close=true truncated=false"},
		{"GET", "/fail", "200 first, close=true truncated=true"},
		{"HEAD", "/a", "200  close=true truncated=false"},
	} {
		conn := dialServer(t, listener)
		fmt.Fprintf(conn, "%s %s HTTP/1.1\r\nHost: x\r\n\r\n", c.method, c.path)
		actual, err := conn.readResponse(c.method), <-flushErrors
		if actual != c.expected || (err != nil) != (c.method == "HEAD") {
			t.Errorf("%s %s: expected %q, got %q with flush error %v", c.method, c.path, c.expected, actual, err)
		}
		conn.expectClosed()
	}
}

func TestHeadStreamDoesNotWriteToReusedDescriptor(t *testing.T) {
	proceed, flushErrors := make(chan struct{}), make(chan error)
	listener := startServer(newListener(t), &httpconn.Server{Handler: func(request *fasthttp.RequestCtx) {
		if request.IsHead() {
			httpconn.Stream(request, func(w *bufio.Writer, _ <-chan struct{}) error {
				<-proceed
				fmt.Fprint(w, "secret")
				flushErrors <- w.Flush()
				return nil
			})
		}
	}})
	first := dialServer(t, listener)
	fmt.Fprint(first, "HEAD /a HTTP/1.1\r\nHost: x\r\n\r\n")
	first.readResponse("HEAD")
	first.expectClosed()
	for range 20 { // one of these connections reuses the file descriptor
		dialServer(t, listener).expectResponse(getRequest, "200  close=false truncated=false")
	}
	close(proceed)
	if <-flushErrors == nil {
		t.Fatal("expected a flush error on the closed connection, got nil")
	}
}

func TestConnectionAboveLimitIsRejected(t *testing.T) {
	listener := startServer(newListener(t), &httpconn.Server{Handler: echoRequest, MaxConnections: 1})
	first := dialServer(t, listener)
	first.expectResponse(getRequest, "200 GET /a  close=false truncated=false")
	dialServer(t, listener).expectResponse(getRequest, "400 too many connections close=true truncated=false")
	first.expectResponse(getRequest, "200 GET /a  close=false truncated=false")
}

func TestShutdownCompletesActiveRequestAndClosesIdleConnection(t *testing.T) {
	entered, proceed := make(chan struct{}), make(chan struct{})
	server := &httpconn.Server{Handler: func(request *fasthttp.RequestCtx) {
		if string(request.Path()) == "/slow" {
			close(entered)
			<-proceed
		}
	}}
	listener := startServer(newListener(t), server)
	idle, busy := dialServer(t, listener), dialServer(t, listener)
	idle.expectResponse(getRequest, "200  close=false truncated=false")
	fmt.Fprint(busy, "GET /slow HTTP/1.1\r\nHost: x\r\n\r\n")
	<-entered
	stopped := make(chan error, 1)
	go func() { stopped <- server.Shutdown(context.Background()) }()
	idle.expectClosed()
	if len(stopped) > 0 {
		t.Fatal("Shutdown returned while a request was in flight")
	}
	close(proceed)
	busy.expectResponse("", "200  close=true truncated=false")
	requireNoError(t, <-stopped)
}
