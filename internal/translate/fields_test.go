package translate

import (
	"strings"
	"testing"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/mem"
)

// accessOf describes the fields that a kernel touches.
func accessOf(k *gokernel.Kernel) string {
	modes := map[mem.Mode]string{mem.Reads: "in", mem.Writes: "out", mem.ReadsAndWrites: "both"}
	extents := [...]string{gokernel.One: "one", gokernel.FirstN: "n", gokernel.Length: "len", gokernel.Capacity: "cap"}
	var all []string
	for _, f := range k.Fields {
		if f.Mode != 0 {
			all = append(all, f.Name+" "+modes[f.Mode]+" "+extents[f.Extent])
		}
	}
	switch {
	case k.WritesThroughPointers:
		all = append(all, "writes all")
	case k.FollowsPointers:
		all = append(all, "reads all")
	}
	return strings.Join(all, ", ")
}

func TestAccessIsInferred(t *testing.T) {
	for body, want := range map[string]string{
		"k.y[i] = k.x[i]":                                                 "x in n, y out n",
		"k.y[i] += k.x[i]":                                                "x in n, y both n",
		"k.y[i] = float32(len(k.x))":                                      "y out n",
		"if i > 0 { k.y[i] = k.x[i-1] }":                                  "x in len, y both n",
		"if i > 0 { k.y[i] = 1 } else { k.y[i] = 2 }":                     "y out n",
		"if k.n < 0 { panic(1) }; k.y[i] = 1":                             "y out n",
		"for range k.n { k.y[i] = 1 }":                                    "y both n",
		"set := func(p *float32) { *p = 1 }; set(&k.y[i])":                "y out n",
		"k.y[k.at[i]] = 1":                                                "y both len, at in n",
		"s := k.x; if i > 0 { s = k.y }; s[i] = 1":                        "x both len, y both len",
		"both := [][]float32{k.x, k.y}; _ = both[i][0]; both[k.n][0] = 1": "x both cap, y both cap",
		"k.y[i] = k.x[i:][1]":                                             "x in len, y out n",
		"k.y[i] = k.x[i : i+2][1]":                                        "x in cap, y out n",
		"k.y[:k.n][i] = k.x[i : i+1][0]":                                  "x in cap, y both cap",
		"if &k.x[i] == &k.y[0] && k.at != nil { panic(1) }":               "x in len, y in len",
		"copy(k.y[i:], k.x)":                                              "x in len, y both len",
		"gpu.Add(&k.y[0], 1); k.at[i] = atomic.LoadInt32(&k.at[0])":       "y both len, at both len",
		"k.x = k.y; k.x[i] = 1":                                           "y out n",
		"k.at[i] = int32(*k.p.Get())":                                     "at out n, reads all",
		"*k.p.Get() = i":                                                  "writes all",
	} {
		if got := accessOf(mustTranslate(t, withBody(body))); got != want {
			t.Errorf("%s has %q, want %q", body, got, want)
		}
	}
}

func TestAnElementIsOutOnlyIfAllOfItIsWritten(t *testing.T) {
	const kernel = "type e struct{ a int8; b [2]float64 }\ntype k struct{ m struct{ s [2][]e }; sum *int }\nfunc (k k) At(i int) { "
	for body, want := range map[string]string{
		"k.m.s[1][i] = e{}": "m.s[1] out n",
		"p := &k.m.s[0][i]; p.a, p.b[0], p.b[1] = 1, 2, 3": "m.s[0] out n",
		"p := &k.m.s[0][i]; p.a, p.b[0] = 1, 2":            "m.s[0] both n",
		"*k.sum = 1":                                       "sum both one",
	} {
		if got := accessOf(mustTranslate(t, kernel+body+" }")); got != want {
			t.Errorf("%s has %q, want %q", body, got, want)
		}
	}
}
