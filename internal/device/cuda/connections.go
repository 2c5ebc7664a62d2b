package cuda

// #include "driver.h"
import "C"

import (
	"os"
	"strconv"
)

// The driver gives a stream that has work a connection to the GPU. While all are taken it shares one, and
// work there waits behind a kernel that is itself waiting for an earlier one of its stream.

const (
	connectionsVariable = "CUDA_DEVICE_MAX_CONNECTIONS"
	defaultConnections  = 8
	mostConnections     = 32
)

// WantsConnections has Load ask for as many as there can be, unless the user or the program has had a say.
var WantsConnections bool

// connections is how many the process has, from Load on.
var connections int

// chooseConnections comes before the driver starts, which is when it reads the variable.
func chooseConnections() {
	if _, set := os.LookupEnv(connectionsVariable); WantsConnections && !set && !bool(C.um_cuda_started()) {
		_ = os.Setenv(connectionsVariable, strconv.Itoa(mostConnections))
	}
	connections = defaultConnections
	if n, err := strconv.Atoi(os.Getenv(connectionsVariable)); err == nil && n >= 1 {
		connections = min(n, mostConnections)
	}
}
