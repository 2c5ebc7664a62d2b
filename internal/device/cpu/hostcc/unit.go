package hostcc

import "slices"

// A unit is the user's source in a workspace. Each pass compiles it with an appendix and flags of its own.
type unit struct {
	workspace
	file, text string
	includes   []string // the flags that find its headers
}

// args writes the source with an appendix, and returns the arguments that compile it.
func (u unit) args(appendix string, flags []string) ([]string, error) {
	// The blank line ends a last line of the user's that has a backslash and no newline.
	err := u.write(u.file, u.text+"\n\n"+appendix)
	return slices.Concat(languageFlags, quietFlags, u.includes, []string{"-xc++", u.file}, flags), err
}

// pass runs the compiler, and returns its output.
func (u unit) pass(appendix string, flags []string) ([]byte, error) {
	args, err := u.args(appendix, flags)
	if err != nil {
		return nil, err
	}
	return u.run(args)
}

// build runs the second pass.
func (u unit) build(appendix string, flavor Flavor, flags []string) (code, fmaCode []byte, err error) {
	args, err := u.args(appendix, flags)
	if err != nil {
		return nil, nil, err
	}
	return u.link(flavor, args)
}
