package process

import (
	"strings"
	"testing"

	"github.com/unimem/unimem"
	. "github.com/unimem/unimem/internal/testkit"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestCheckChoosesSimOrSaysWhyNot(t *testing.T) {
	for name, c := range map[string]struct {
		env, options []string
		device, want string
	}{
		"no device named": {nil, nil, "sim", ""},
		"by the variable": {[]string{"UNIMEM_DEVICES=cpu"}, nil, "cpu", "checks nothing on cpu; to check kernels, set UNIMEM_DEVICES=sim"},
		"by the options":  {nil, []string{"go"}, "go", `checks nothing on go; to check kernels, name "sim" in Options.Devices`},
		"no compiler":     {[]string{"PATH=/none", "CXX=", "UNIMEM_CXX="}, nil, "go", "needs a C++ compiler: install g++"},
	} {
		t.Run(name, func(t *testing.T) {
			if IsChild(t) {
				for range 2 {
					rt, err := unimem.Open(unimem.Options{Devices: c.options})
					must.Succeed(t, err)
					must.Equal(t, "the device", rt.Devices()[0].String(), c.device)
					must.Succeed(t, rt.Close())
				}
				return
			}
			output, err := RunChild(t, append([]string{"UNIMEM_CHECK=1", "UNIMEM_DEVICES=", "UNIMEM_LIBCUDA=./none"}, c.env...)...)
			if err != nil || !strings.Contains(output, c.want) || strings.Count(output, "UNIMEM_CHECK") != min(len(c.want), 1) {
				t.Errorf("the child gave %v, and was to print %q once:\n%s", err, c.want, output)
			}
		})
	}
}
