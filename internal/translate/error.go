package translate

import (
	"errors"
	"fmt"
	"go/token"
	"strings"

	"github.com/unimem/unimem/internal/printable"
	"github.com/unimem/unimem/internal/translate/ir"
	"github.com/unimem/unimem/internal/translate/source"
)

// An Error is something in the source that a kernel may not do.
type Error struct {
	Place token.Position
	// Text says what is wrong and what to do instead. Each further line is one of the calls that lead there.
	Text string
}

func (e *Error) Error() string { return printable.Text(e.Place.String()) + ": " + e.Text }

// withPlace turns an error that has a position in the program into an Error.
func withPlace(program *source.Program, err error) error {
	if r, ok := errors.AsType[*source.Refusal](err); ok {
		return &Error{program.Fset.Position(r.Pos), printable.Text(r.Error())}
	}
	refused, ok := errors.AsType[*ir.Error](err)
	if !ok || refused.Site == nil {
		return err
	}
	lines := []string{printable.Text(refused.Error())}
	for site := refused.Site; site != nil; site = site.Caller {
		line := "in " + site.Function
		if site.Caller != nil {
			at := program.Fset.Position(site.Caller.Pos)
			line += fmt.Sprintf(", called at %s:%d", at.Filename, at.Line)
		}
		lines = append(lines, printable.Text(line))
	}
	return &Error{program.Fset.Position(refused.Site.Pos), strings.Join(lines, "\n\t")}
}
