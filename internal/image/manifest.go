package image

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/kernel"
)

// These types are the stored format. They repeat package kernel's so that those are free to change.
type (
	manifest struct {
		Targets []storedProgram `json:"targets"`
	}
	storedProgram struct {
		Target    string           `json:"target"`
		Offset    uint64           `json:"offset"`
		Size      uint64           `json:"size"`
		Kernels   []storedKernel   `json:"kernels,omitempty"`
		Skipped   []storedSkipped  `json:"skipped,omitempty"`
		Variables []storedVariable `json:"variables,omitempty"`

		Layouts *kernel.StoredLayouts `json:"layouts,omitempty"`
		FMA     *storedCode           `json:"fma,omitempty"`
		// Code for the host that lacks this has room for only kernel.SmallSharedBytes.
		LargeShared bool `json:"large_shared,omitempty"`
	}
	storedCode struct {
		Offset uint64 `json:"offset"`
		Size   uint64 `json:"size"`
	}
	storedKernel struct {
		Name   string       `json:"name"`
		Symbol string       `json:"symbol"`
		Params []storedType `json:"params,omitempty"`

		Variables []string `json:"pointer_variables,omitzero"`
		Stateless bool     `json:"stateless,omitempty"`
		SyncsGrid bool     `json:"syncs_grid,omitempty"`

		StaticSharedBytes uint32 `json:"static_shared_bytes,omitempty"`
	}
	storedSkipped struct {
		Name   string `json:"name"`
		Reason string `json:"reason"`
	}
	storedVariable struct {
		Name   string     `json:"name"`
		Symbol string     `json:"symbol"`
		Type   storedType `json:"type"`
	}
	storedType struct {
		Spelling string      `json:"spelling"`
		Offset   int         `json:"offset"`
		Size     int         `json:"size"`
		Pointer  bool        `json:"pointer,omitempty"`
		Const    bool        `json:"const,omitempty"`
		Value    storedValue `json:"value"`
	}
	storedValue struct {
		Size        int    `json:"size"`
		Align       int    `json:"align"`
		Element     string `json:"element"`
		ElementSize int    `json:"element_size"`
		Enum        bool   `json:"enum,omitempty"`
	}
)

// maxParamBytes is twice what any device takes, and bounds the buffer that a launch allocates.
const maxParamBytes = 64 << 10

func writeManifest(programs map[Target]*kernel.Program) (text, code []byte, err error) {
	var m manifest
	byName := func(a, b Target) int { return strings.Compare(a.String(), b.String()) }
	for _, target := range slices.SortedFunc(maps.Keys(programs), byName) {
		p := programs[target]
		stored := storedProgram{Target: target.String(), Offset: uint64(len(code)), Size: uint64(len(p.Code)), Layouts: p.StoreLayouts()}
		stored.LargeShared = target.Arch == 0 && !p.SmallShared
		code = append(code, p.Code...)
		if p.FMACode != nil {
			stored.FMA = &storedCode{uint64(len(code)), uint64(len(p.FMACode))}
			code = append(code, p.FMACode...)
		}
		for _, info := range p.Kernels {
			k := storedKernel{Name: info.Name, Symbol: info.Symbol, Variables: info.Signature.Variables, Stateless: info.Stateless}
			k.StaticSharedBytes = uint32(info.StaticSharedBytes)
			k.SyncsGrid = info.Traits&kernel.SyncsGrid != 0
			for _, param := range info.Signature.Params {
				k.Params = append(k.Params, storeType(param))
			}
			stored.Kernels = append(stored.Kernels, k)
		}
		for _, s := range p.Skipped {
			stored.Skipped = append(stored.Skipped, storedSkipped{s.Name, s.Reason})
		}
		for _, v := range p.Variables {
			stored.Variables = append(stored.Variables, storedVariable{v.Name, v.Symbol, storeType(v.Param)})
		}
		m.Targets = append(m.Targets, stored)
	}
	text, err = json.Marshal(m)
	return text, code, err
}

func storeType(p kernel.Param) storedType {
	v := p.Value
	return storedType{p.Type, p.Offset, p.Size, p.Pointer, p.Const, storedValue{v.Size, v.Align, v.Elem.Name(), v.ElemSize, v.Enum}}
}

func readManifest(text, code []byte) (map[string]*kernel.Program, error) {
	var m manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return nil, err
	}
	if len(m.Targets) == 0 {
		return nil, errors.New("it has no targets")
	}
	programs := make(map[string]*kernel.Program)
	room := uint64(len(code))
	for _, stored := range m.Targets {
		if _, twice := programs[stored.Target]; twice {
			return nil, fmt.Errorf("it has the target %q twice", stored.Target)
		}
		programs[stored.Target] = nil
		target, err := ParseTarget(stored.Target)
		if err != nil {
			continue // only a later release knows this target
		}
		if programs[stored.Target], err = stored.program(target, code); err != nil {
			return nil, fmt.Errorf("target %s: %w", target, err)
		}
		// Each program has a copy of its code, so targets that overlap could multiply the memory that is needed.
		size := stored.Size + uint64(len(programs[stored.Target].FMACode))
		if size > room {
			return nil, errors.New("its targets have more code than it holds")
		}
		room -= size
	}
	return programs, nil
}

// read returns a checked copy, which starts at an aligned address, as loaders of ELF images expect.
func (s storedCode) read(target Target, all []byte) ([]byte, error) {
	if s.Size == 0 || !within(s.Offset, s.Size, len(all)) {
		return nil, errors.New("its code lies outside the image")
	}
	code := bytes.Clone(all[s.Offset:][:s.Size])
	return code, checkCode(target, code)
}

func (s *storedProgram) program(target Target, code []byte) (_ *kernel.Program, err error) {
	p := &kernel.Program{SmallShared: target.Arch == 0 && !s.LargeShared}
	if p.Code, err = (storedCode{s.Offset, s.Size}).read(target, code); err != nil {
		return nil, err
	}
	if s.FMA != nil {
		if p.FMACode, err = s.FMA.read(target, code); err != nil {
			return nil, err
		}
	}
	for _, k := range s.Kernels {
		signature, err := k.signature()
		if err != nil {
			return nil, fmt.Errorf("kernel %q: %w", k.Name, err)
		}
		p.Kernels = append(p.Kernels, kernel.Info{
			Name: k.Name, Symbol: k.Symbol, Signature: signature,
			Stateless: k.Stateless, StaticSharedBytes: int(k.StaticSharedBytes), Traits: k.traits(),
		})
	}
	for _, skipped := range s.Skipped {
		p.Skipped = append(p.Skipped, kernel.Skipped{Name: skipped.Name, Reason: skipped.Reason})
	}
	for _, v := range s.Variables {
		param, err := v.Type.param()
		if err == nil && (param.Offset != 0 || param.Pointer) {
			err = errors.New("its type is that of a parameter")
		}
		if err != nil {
			return nil, fmt.Errorf("variable %q: %w", v.Name, err)
		}
		p.Variables = append(p.Variables, kernel.Variable{Name: v.Name, Symbol: v.Symbol, Param: param})
	}
	if err := p.LoadLayouts(s.Layouts); err != nil {
		return nil, err
	}
	return p, nil
}

// traits are all that a kernel can have without a library, which an image never has.
func (k *storedKernel) traits() kernel.Traits {
	if k.SyncsGrid {
		return kernel.SyncsGrid
	}
	return 0
}

// signature checks that the parameters are in order, and do not overlap.
func (k *storedKernel) signature() (kernel.Signature, error) {
	s := kernel.Signature{Variables: k.Variables}
	for i, stored := range k.Params {
		param, err := stored.param()
		if err == nil && (param.Offset < s.Size || param.Offset+param.Size > maxParamBytes) {
			err = errors.New("it is out of place")
		}
		if err != nil {
			return kernel.Signature{}, fmt.Errorf("parameter %d: %w", i+1, err)
		}
		s.Params = append(s.Params, param)
		s.Size = param.Offset + param.Size
	}
	return s, nil
}

func (t *storedType) param() (kernel.Param, error) {
	elem, err := kernel.KindNamed(t.Value.Element)
	if err != nil {
		return kernel.Param{}, err
	}
	p := kernel.Param{
		Offset: t.Offset, Size: t.Size, Type: t.Spelling, Pointer: t.Pointer, Const: t.Const,
		Value: kernel.Value{Size: t.Value.Size, Align: t.Value.Align, Elem: elem, ElemSize: t.Value.ElementSize, Enum: t.Value.Enum},
	}
	return p, p.Validate()
}

// checkCode makes sure that a loader which is given no length stays inside code.
func checkCode(target Target, code []byte) error {
	switch {
	case !target.IsGPU():
		_, err := checkELF("shared object", code)
		return err
	case !target.PTX:
		return checkCubin(code)
	case !isPTX(code) || bytes.IndexByte(code, 0) != len(code)-1:
		return errors.New("its code is not PTX that ends in NUL")
	}
	return nil
}
