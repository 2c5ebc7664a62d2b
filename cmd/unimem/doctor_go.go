package main

import (
	"fmt"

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
	return found(topic, statusOK, "%s", describeDevice(info))
}

func describeDevice(info unimem.DeviceInfo) string {
	name := info.Name
	if info.Kind == "cuda" { // the name of any other has its cores
		name = fmt.Sprintf("%s, %d multiprocessors", name, info.Multiprocessors)
	}
	return fmt.Sprintf("%s, architecture %s, %s free of %s", name, info.Arch, bytesize.Format(info.Free), bytesize.Format(info.Memory))
}
