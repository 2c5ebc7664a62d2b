//go:build linux && amd64 && cgo

package vet_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/testkit/must"
	"github.com/unimem/unimem/internal/testkit/testneed"
	"github.com/unimem/unimem/internal/vet"
	"github.com/unimem/unimem/internal/vet/testdata/refused"
)

// Loading takes seconds, so the tests share one run over all packages of testdata.
var checkTestdata = sync.OnceValues(func() ([]string, error) { return vet.Loader{Dir: "testdata"}.Check("./...") })

func needGo(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("go"); err != nil {
		testneed.Missing(t, "go", err)
	}
	if _, err := os.Stat("../../go.mod"); err != nil {
		testneed.Missing(t, "source", err)
	}
}

func findings(t *testing.T) []string {
	t.Helper()
	needGo(t)
	found, err := checkTestdata()
	must.Succeed(t, err)
	return slices.Clone(found)
}

// wanted returns the patterns for the findings at each file and line. They stand in backquotes, in a comment that
// begins with "want".
func wanted(t *testing.T) map[string][]string {
	patterns := map[string][]string{
		// A directive has no room for a comment.
		"missing/missing.go:10": {"^the image kernels.unimem cannot be used: there is no such file; run unimem build"},
	}
	paths, err := filepath.Glob("testdata/*/*.go")
	must.Succeed(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must.Succeed(t, err)
		for i, line := range strings.Split(string(text), "\n") {
			if _, comment, ok := strings.Cut(line, "// want `"); ok {
				patterns[fmt.Sprint(strings.TrimPrefix(path, "testdata/"), ":", i+1)] = strings.Split(strings.TrimSuffix(comment, "`"), "` `")
			}
		}
	}
	return patterns
}

var placeAndText = regexp.MustCompile(`(?s)^([^:]+:\d+):\d+: (.*)`)

func TestVetFindsWhatIsMarkedAndNothingElse(t *testing.T) {
	found, want := findings(t), wanted(t)
	for _, finding := range found {
		parts := placeAndText.FindStringSubmatch(finding)
		if parts == nil {
			t.Fatalf("a finding has no place: %s", finding)
		}
		place, text := parts[1], parts[2]
		if i := slices.IndexFunc(want[place], func(p string) bool { return regexp.MustCompile(p).MatchString(text) }); i >= 0 {
			want[place] = slices.Delete(want[place], i, i+1)
		} else {
			t.Errorf("vet should not have found %s", finding)
		}
	}
	for place, patterns := range want {
		if len(patterns) > 0 {
			t.Errorf("at %s, vet has found nothing that matches %q", place, patterns)
		}
	}
}

func TestVetSaysWhatALaunchSays(t *testing.T) {
	all := strings.Join(findings(t), "\n") + "\n"
	rt, err := unimem.Open(unimem.Options{Devices: []string{"go"}})
	must.Succeed(t, err)
	defer func() { must.Succeed(t, rt.Close()) }()
	operation := regexp.MustCompile(`^unimem: (launch|translate) .*?: `)
	for _, err := range refused.Launch(rt) {
		must.Fail(t, err, nil)
		if text := operation.ReplaceAllString(err.Error(), ""); !strings.Contains(all, text+"\n") {
			t.Errorf("vet does not say %s", text)
		}
	}
}

func TestBuildTagsChooseTheFiles(t *testing.T) {
	needGo(t)
	_, err := vet.Loader{Dir: "testdata", Tags: "faulty"}.Kernels("./ordinary", nil)
	must.Fail(t, err, nil, "ordinary/faulty.go:5:", "cannot allocate")
}
