package engine

import (
	"fmt"
	"strings"

	"github.com/unimem/unimem/internal/checkenv"
	"github.com/unimem/unimem/internal/errs"
)

// warnOfUnchecked names the devices of a new Runtime on which $UNIMEM_CHECK has no effect.
func warnOfUnchecked(rt *Runtime, choice deviceChoice) {
	for _, d := range rt.devices {
		// A name is its kind, with perhaps the number of a GPU and that of a repetition.
		name := d.Calls().String()
		kind := name[:strings.IndexAny(name+":", ":#")]
		if kind != "sim" {
			checkenv.Warn(fmt.Sprintf("UNIMEM_CHECK=1 checks nothing on %s; %s", kind, checkRemedy(kind, choice)))
		}
	}
}

func checkRemedy(kind string, choice deviceChoice) string {
	switch {
	case !hasNativeDevices:
		return "only sim checks kernels, and it needs " + errs.NativeNeeds
	case kind == goName && len(choice.names) == 0:
		return "only sim checks kernels, and it needs a C++ compiler: install g++"
	case kind == "wasm32":
		return "only sim checks kernels, and it runs those in CUDA C++ and in Go"
	case len(choice.names) > 0 && choice.origin == "":
		return `to check kernels, name "sim" in Options.Devices`
	}
	return "to check kernels, set UNIMEM_DEVICES=sim"
}
