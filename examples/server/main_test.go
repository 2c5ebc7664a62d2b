//go:build linux && amd64 && cgo

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestShutdownLetsARequestEnd(t *testing.T) {
	exampletest.On(t, exampletest.Discrete, func(t *testing.T, _ *unimem.Runtime) {
		ctx, interrupt := context.WithCancel(t.Context())
		announced, out := io.Pipe()
		ended := make(chan error, 1)
		go func() {
			err := run(ctx, 0, 200*time.Millisecond, out)
			out.CloseWithError(err)
			ended <- err
		}()
		var port int
		_, err := fmt.Fscanf(announced, "listening on http://127.0.0.1:%d\n", &port)
		must.Succeed(t, err)

		// The server asks for the body from inside the handler, so the interrupt finds the request running.
		traced := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: interrupt})
		req, err := http.NewRequestWithContext(traced, "POST", fmt.Sprintf("http://127.0.0.1:%d/infer", port), strings.NewReader(endless))
		must.Succeed(t, err)
		req.Header.Set("Expect", "100-continue")
		resp, err := client.Do(req)
		must.Succeed(t, err)
		answer, err := io.ReadAll(resp.Body)
		must.Succeed(t, err)
		must.Succeed(t, resp.Body.Close())
		if resp.StatusCode != http.StatusServiceUnavailable || !strings.Contains(string(answer), "a request may take 200ms") {
			t.Errorf("got %s and %q", resp.Status, answer)
		}
		must.Succeed(t, <-ended)
	})
}

func TestBadFlags(t *testing.T) {
	t.Setenv("UNIMEM_DEVICES", "cpu")
	taken, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must.Succeed(t, err)
	exampletest.WantError(t, run(t.Context(), taken.Addr().(*net.TCPAddr).Port, time.Second, io.Discard), "address already in use")
	must.Succeed(t, taken.Close())
	exampletest.WantError(t, run(t.Context(), 65536, time.Second, io.Discard), "must be from 0 to 65535")
	exampletest.WantError(t, run(t.Context(), 0, 0, io.Discard), "must be positive")
}
