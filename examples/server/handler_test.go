//go:build linux && amd64 && cgo

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/examples/internal/exampletest"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testproc"
)

var (
	everywhere = slices.Concat(exampletest.Single, exampletest.Several)
	// It uses no proxy, and leaves no connection for a shutdown to wait for.
	client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
)

// Only cancelling or a timeout ends this one.
var endless = fmt.Sprintf(`{"input": [1], "steps": %d}`, maxSteps)

type service struct {
	*model
	*httptest.Server
}

func serve(t *testing.T, rt *unimem.Runtime, timeout time.Duration) service {
	m, err := newModel(rt)
	must.Succeed(t, err)
	server := httptest.NewServer(newHandler(m, timeout))
	t.Cleanup(server.Close)
	return service{m, server}
}

func send(ctx context.Context, method, url, body string) (status int, answer string, err error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return 0, "", err
	}
	resp, err := client.Do(req)
	if err != nil {
		return 0, "", err
	}
	text, err := io.ReadAll(resp.Body)
	return resp.StatusCode, string(text), errors.Join(err, resp.Body.Close())
}

func (m *model) inferInGo(req request) []float64 {
	state := make([]float64, units)
	for i, x := range req.Input {
		state[i] = float64(x)
	}
	for range req.Steps {
		sums := make([]float64, units)
		for j, x := range state {
			for i, weight := range m.weights[j*units:][:units] {
				sums[i] += float64(weight) * x
			}
		}
		for i, sum := range sums {
			state[i] = math.Tanh(sum)
		}
	}
	return state
}

// ask sends a request that depends on the seed, and checks the answer.
func (s service) ask(ctx context.Context, seed int) error {
	random := rand.New(rand.NewPCG(1, uint64(seed)))
	req := request{Input: make([]float32, units-seed), Steps: []int{stepsPerWait + 1, 1, 2, 3, 4}[seed%5]}
	for i := range req.Input {
		req.Input[i] = 2*random.Float32() - 1
	}
	body, err := json.Marshal(req)
	if err != nil {
		return err
	}
	status, answer, err := send(ctx, "POST", s.URL+"/infer", string(body))
	var got response
	if err != nil || json.Unmarshal([]byte(answer), &got) != nil {
		return fmt.Errorf("request %d: got %d, %q and %v", seed, status, answer, err)
	}
	if !slices.EqualFunc(got.Output, s.inferInGo(req), func(a float32, b float64) bool { return math.Abs(float64(a)-b) < 1e-4 }) {
		return fmt.Errorf("request %d: the answer differs from Go's", seed)
	}
	return nil
}

func (s service) askAtOnce(t *testing.T, requests int) {
	var all sync.WaitGroup
	for seed := range requests {
		all.Go(func() {
			if err := s.ask(t.Context(), seed); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
}

// until leaves it to the test's own timeout to end a wait that fails.
func until(condition func() bool) {
	for !condition() {
		time.Sleep(time.Millisecond)
	}
}

func TestConcurrentRequests(t *testing.T) {
	exampletest.On(t, everywhere, func(t *testing.T, rt *unimem.Runtime) {
		const requests = 100
		s := serve(t, rt, time.Hour)
		s.askAtOnce(t, requests)

		devices := int64(len(rt.Devices()))
		weightBytes, stateBytes := int64(4*units*units), int64(4*2*units)
		if exampletest.Kind(rt) == "cpu" {
			weightBytes, stateBytes = 0, 0
		}
		weights, err := unimem.StatsOf(s.weights)
		must.Succeed(t, err)
		if weights.BytesToDevice != devices*weightBytes || weights.BytesToHost != 0 {
			t.Errorf("weights of %d bytes on %d devices have %+v", weightBytes, devices, weights)
		}
		_, answer, err := send(t.Context(), "GET", s.URL+"/stats", "")
		must.Succeed(t, err)
		stats := make([]unimem.Stats, devices)
		must.Succeed(t, json.Unmarshal([]byte(answer), &stats))
		for i := range devices {
			if got, states := stats[i], requests/devices*stateBytes; got.Launches == 0 || got.BytesToDevice != weightBytes+states || got.BytesToHost != states {
				t.Errorf("device %d has %+v, want the weights' %d bytes and %d each way", i, got, weightBytes, states)
			}
		}
	})
}

func TestCancelledRequestHarmsNoOther(t *testing.T) {
	exampletest.On(t, everywhere, func(t *testing.T, rt *unimem.Runtime) {
		s := serve(t, rt, time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error, 1)
		go func() {
			_, _, err := send(ctx, "POST", s.URL+"/infer", endless)
			ended <- err
		}()
		until(func() bool { return rt.Stats().Launches > 0 })
		s.askAtOnce(t, 4)

		// These run while it is cancelled, and the next may get its stream and its memory.
		var others sync.WaitGroup
		others.Go(func() { s.askAtOnce(t, 8) })
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		others.Wait()
		s.askAtOnce(t, 8)

		s.Close() // waits for the handlers
		if launches := rt.Stats().Launches; launches >= maxSteps || len(s.running) != 0 {
			t.Errorf("%d launches were made, and %d requests still run", launches, len(s.running))
		}
		must.Succeed(t, rt.Sync())
	})
}

func TestFullServerTimesOut(t *testing.T) {
	rt := exampletest.Open(t, "sim")
	s := serve(t, rt, time.Millisecond)
	for range maxRunning {
		s.running <- struct{}{}
	}
	status, answer, err := send(t.Context(), "POST", s.URL+"/infer", endless)
	must.Succeed(t, err)
	if launches := rt.Stats().Launches; status != http.StatusServiceUnavailable || launches != 0 {
		t.Errorf("got %d and %q, after %d launches", status, answer, launches)
	}
}

func TestBadRequests(t *testing.T) {
	rt := exampletest.Open(t, "sim")
	s := serve(t, rt, time.Hour)
	numbers := func(n int) string { return `{"steps": 1, "input": [0` + strings.Repeat(",0", n-1) + "]}" }
	for _, c := range []struct {
		method, path, body string
		status             int
		text               string
	}{
		{"POST", "/infer", "", 400, "is not like"},
		{"POST", "/infer", `{"input": [1], "steps": 1`, 400, "is not like"},
		{"POST", "/infer", `{"input": ["1"], "steps": 1}`, 400, "is not like"},
		{"POST", "/infer", `{"input": [1e99], "steps": 1}`, 400, "is not like"},
		{"POST", "/infer", `{"input": [1], "step": 1}`, 400, `unknown field "step"`},
		{"POST", "/infer", `{"input": [1], "steps": 1} {}`, 400, "goes on after"},
		{"POST", "/infer", `{"steps": 1}`, 400, "input has 0 numbers"},
		{"POST", "/infer", numbers(units + 1), 400, "input has 769 numbers"},
		{"POST", "/infer", `{"input": [0, -1.5], "steps": 1}`, 400, "input[1] is -1.5"},
		{"POST", "/infer", `{"input": [1]}`, 400, "steps is 0"},
		{"POST", "/infer", `{"input": [1], "steps": 10000001}`, 400, "steps is 10000001"},
		{"POST", "/infer", numbers(maxBodyBytes / 2), 413, "more than 65536 bytes"},
		{"GET", "/infer", "", 405, "Not Allowed"},
		{"POST", "/other", "", 404, "not found"},
	} {
		status, answer, err := send(t.Context(), c.method, s.URL+c.path, c.body)
		if err != nil || status != c.status || !strings.Contains(answer, c.text) {
			t.Errorf("%s %s %.40s: got %d, %q and %v; want %d and %q", c.method, c.path, c.body, status, answer, err, c.status, c.text)
		}
	}
	if launches := rt.Stats().Launches; launches != 0 {
		t.Errorf("bad requests made %d launches", launches)
	}
	must.Succeed(t, s.ask(t.Context(), 1))
}

func TestAKilledWorkerFailsRequestsAndNotTheServer(t *testing.T) {
	s := serve(t, exampletest.Open(t, "sim"), time.Minute)
	const clients = 8
	var started, failed sync.WaitGroup
	for range clients {
		started.Add(1)
		failed.Go(func() {
			for running := sync.OnceFunc(started.Done); ; running() {
				status, answer, err := send(t.Context(), "POST", s.URL+"/infer", `{"input": [1], "steps": 1}`)
				if err == nil && status == http.StatusOK {
					continue
				}
				if running(); status != http.StatusInternalServerError || !strings.Contains(answer, "worker process was killed") {
					t.Errorf("got status %d, %q and error %v", status, answer, err)
				}
				return
			}
		})
	}
	started.Wait()
	for _, worker := range testproc.Descendants(os.Getpid()) {
		worker.Kill()
	}
	failed.Wait()
	if status, _, err := send(t.Context(), "GET", s.URL+"/stats", ""); status != http.StatusOK {
		t.Errorf("the server answers with status %d and error %v", status, err)
	}
}
