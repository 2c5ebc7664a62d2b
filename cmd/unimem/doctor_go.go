package main

import (
	"github.com/unimem/unimem"
	"github.com/unimem/unimem/internal/bytesize"
)

func checkGoDevice() finding {
	const topic = "device go"
	rt, err := unimem.Open(unimem.Options{Devices: []string{"go"}})
	if err != nil {
		return finding{topic, statusFailed, err.Error()}
	}
	info := rt.Devices()[0].Info()
	if err := rt.Close(); err != nil {
		return found(topic, statusFailed, "%s: %v", info.Name, err)
	}
	return found(topic, statusOK, "%s, %s free of %s", info.Name, bytesize.Format(info.Free), bytesize.Format(info.Memory))
}
