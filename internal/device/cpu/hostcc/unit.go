package hostcc

import (
	"errors"
	"slices"
	"strings"
	"sync"
)

// A unit is the user's source in a workspace. Each pass compiles it with an appendix and flags of its own.
type unit struct {
	workspace
	file, text string
	includes   []string // the flags that find its headers
}

// writeWith writes the source with an appendix.
func (u unit) writeWith(appendix string) error {
	// The blank line ends a last line of the user's that has a backslash and no newline.
	return u.write(u.file, u.text+"\n\n"+appendix)
}

// compileWritten compiles what writeWith wrote last, and returns the output.
func (u unit) compileWritten(output string, flags ...[]string) ([]byte, error) {
	return u.runInto(output, languageFlags, quietFlags, u.includes, []string{"-xc++", u.file}, slices.Concat(flags...))
}

// pass runs the compiler, and returns its output.
func (u unit) pass(appendix string, flags []string) ([]byte, error) {
	if err := u.writeWith(appendix); err != nil {
		return nil, err
	}
	return u.compileWritten("unimem.out", flags)
}

// preprocess reads what writeWith wrote last.
func (u unit) preprocess(output string, flags []string) (*preprocessed, error) {
	text, err := u.compileWritten(output, flags, []string{"-E"})
	return readPreprocessed(text), err
}

// firstPass returns an object file for [list] and [callGraph].
func (u unit) firstPass(appendix string) ([]byte, error) {
	flags := slices.Concat(surveyFlags, listFlags, markFlags, probeFlags, u.compiler.indirectCallFlags(), u.compiler.accessHookFlags())
	object, err := u.pass(appendix, flags)
	if log, rejected := errors.AsType[diagnostics](err); rejected && strings.Contains(string(log), "align") {
		// In int *__constant__ rows[2], the mark goes to the elements. Such a source's constants stay unchecked.
		return u.pass(appendix, append(flags, "-U__constant__"))
	}
	return object, err
}

// secondPass returns the module's code. For an image it compiles twice, side by side, and also returns the code for FMA.
func (u unit) secondPass(appendix string, listed listing, flavor Flavor, flags []string) (code, fmaCode []byte, err error) {
	protect, err := u.constantsFlags(listed.constants)
	if err = errors.Join(err, u.writeWith(appendix)); err != nil {
		return nil, nil, err
	}
	link := func(output string, flags []string) ([]byte, error) {
		code, err := u.link(output, listed, slices.Concat(flags, protect))
		if log, rejected := errors.AsType[diagnostics](err); rejected && strings.Contains(string(log), constantsScript) {
			code, err = u.link(output, listed, flags) // gold and mold cannot read the script
		}
		if err != nil {
			return nil, err
		}
		return code, placeBlockMemory(code)
	}
	var (
		both   sync.WaitGroup
		fmaErr error
	)
	if flavor.isPortable() {
		both.Go(func() { fmaCode, fmaErr = link("unimem-fma.out", slices.Concat(flags, fmaFlags)) })
	}
	code, err = link("unimem.out", flags)
	both.Wait()
	// A source that insists on a plain x86-64 gets only that code.
	if _, rejected := errors.AsType[diagnostics](fmaErr); err == nil && !rejected {
		err = fmaErr
	}
	return code, fmaCode, err
}

// link makes a shared object of what writeWith wrote last.
func (u unit) link(output string, listed listing, flags []string) ([]byte, error) {
	hasSteps := slices.Contains(flags, stepsFlag)
	if !hasSteps && len(listed.shared) == 0 {
		return u.compileWithCasts(output, listed.convertsReals, flags)
	}
	compiled, err := u.compileWithCasts(output, listed.convertsReals, slices.Concat(flags, []string{"-S"}))
	if err != nil {
		return nil, err
	}
	assembly := alignBlockMemory(string(compiled))
	if hasSteps {
		assembly = numberSteps(assembly)
	}
	if err := u.write(output+".s", assembly); err != nil {
		return nil, err
	}
	return u.runInto(output, []string{output + ".s"}, quietFlags, flags)
}

// compileWithCasts is compileWritten, with a GPU's conversions of floats.
func (u unit) compileWithCasts(output string, convertsReals bool, flags []string) ([]byte, error) {
	if !convertsReals {
		return u.compileWritten(output, flags)
	}
	p, err := u.preprocess(output, flags)
	if err != nil {
		return nil, err
	}
	edits, err := u.castEdits(output, p, flags)
	if err != nil {
		return nil, err
	}
	code, err := u.compileEdited(output, p, edits, flags)
	if errors.Is(err, errNoEditHolds) {
		return u.compileWritten(output, flags)
	}
	return code, err
}
