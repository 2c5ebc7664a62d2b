package main

import (
	"os"
	"strings"

	"github.com/unimem/unimem"
)

func checkDefaultDevices() finding {
	const topic = "default"
	rt, err := unimem.Open(unimem.Options{})
	if err != nil {
		return finding{topic, statusFailed, err.Error()}
	}
	var names []string
	for _, d := range rt.Devices() {
		names = append(names, d.String())
	}
	if err := rt.Close(); err != nil {
		return finding{topic, statusFailed, err.Error()}
	}
	origin := "set UNIMEM_DEVICES to choose others"
	if strings.TrimSpace(os.Getenv("UNIMEM_DEVICES")) != "" {
		origin = "UNIMEM_DEVICES says so"
	}
	return found(topic, statusOK, "programs that name no device get %s; %s", strings.Join(names, ", "), origin)
}
