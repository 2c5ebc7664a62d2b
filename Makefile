# Builds and installs libunimem, its headers and the unimem command. It needs Linux on x86-64, Go and a C compiler.
#
#   make install PREFIX=/usr/local
#
# Go programs need none of this.
PREFIX ?= /usr/local
BUILD ?= build
GO ?= go

version := 0.1.0
soname := libunimem.so.1

# The shell takes these from the environment, whatever characters they have.
export PREFIX DESTDIR
root := "$$DESTDIR$$PREFIX"

.PHONY: all install clean

# Go knows by itself what is up to date.
all:
	@test "$$($(GO) env GOOS)/$$($(GO) env GOARCH)/$$($(GO) env CGO_ENABLED)" = linux/amd64/1 || \
		{ echo "libunimem needs Linux on x86-64, and a build with cgo" >&2; exit 1; }
	mkdir -p "$(BUILD)"
	$(GO) build -buildmode=c-shared -o "$(BUILD)/libunimem.so" \
		-ldflags="-s -w -extldflags '-Wl,-soname,$(soname) -Wl,--version-script=$(CURDIR)/capi/exports.map -Wl,-T,$(CURDIR)/capi/start.ld'" ./capi
	$(GO) build -ldflags='-s -w' -o "$(BUILD)/unimem" ./cmd/unimem

install: all
	install -D -m 755 "$(BUILD)/unimem" $(root)/bin/unimem
	install -D -m 755 "$(BUILD)/libunimem.so" $(root)/lib/$(soname)
	ln -sf $(soname) $(root)/lib/libunimem.so
	ln -sf $(soname) $(root)/lib/libgmem.so
	install -D -m 644 -t $(root)/include capi/include/*.h wasm/include/*.h
	install -D -m 644 -t $(root)/include/gmac capi/include/gmac/*
	install -D -m 644 -t $(root)/include/unimem capi/include/unimem/*.h internal/symmetric/layout.h internal/symmetric/*.cuh
	mkdir -p $(root)/lib/pkgconfig
	sed 's/@VERSION@/$(version)/' capi/unimem.pc.in >$(root)/lib/pkgconfig/unimem.pc
	sed 's/@VERSION@/$(version)/' capi/unimem-cuda.pc.in >$(root)/lib/pkgconfig/unimem-cuda.pc

clean:
	rm -rf "$(BUILD)"
