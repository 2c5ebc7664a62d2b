package vet

import (
	"fmt"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/image"
)

// A registeredImage is an image of kernels that were written in Go, or a file that should be one.
type registeredImage struct {
	Name    string
	Place   token.Position // of its pattern
	Symbols []string
	Fault   string // why it cannot be read, or ""
}

func (r *registration) readImages() error {
	entries, err := os.ReadDir(r.Dir)
	if err != nil {
		return err
	}
	for _, p := range r.Patterns {
		found := false
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), gokernel.ImageSuffix) && !entry.IsDir() && p.matches(entry.Name()) {
				found = true
				r.readImage(entry.Name(), p.Place)
			}
		}
		if !found && strings.HasSuffix(p.Text, gokernel.ImageSuffix) && !strings.Contains(p.Text, "/") {
			r.Images = append(r.Images, registeredImage{Name: p.Text, Place: p.Place, Fault: "there is no such file"})
		}
	}
	return nil
}

// readImage leaves out an image of CUDA C++, which a wide pattern may also match.
func (r *registration) readImage(name string, place token.Position) {
	var read *image.Image
	data, err := os.ReadFile(filepath.Join(r.Dir, name))
	if err == nil {
		read, err = image.Read(data)
	}
	if err != nil {
		problem, _, _ := strings.Cut(err.Error(), "; ") // the report has its own remedy
		r.Images = append(r.Images, registeredImage{Name: name, Place: place, Fault: problem})
	} else if symbols := read.Kernels(); slices.ContainsFunc(symbols, isTranslated) {
		r.Images = append(r.Images, registeredImage{Name: name, Place: place, Symbols: symbols})
	}
}

func isTranslated(symbol string) bool { return strings.HasPrefix(symbol, gokernel.SymbolPrefix) }

// checkImages reports the images of the package itself that unimem build would have to write again. Like a launch, it takes
// a kernel from the image of any package.
func (c *inspector) checkImages() {
	const remedy = "run unimem build on the package again, as go generate may do"
	images := c.own.Registration.Images
	for _, im := range images {
		if im.Fault != "" {
			c.report(im.Place, fmt.Sprintf("the image %s cannot be used: %s; %s", im.Name, im.Fault, remedy))
			return
		}
	}
	if len(images) == 0 {
		return
	}
	var lacking []string
	for _, l := range c.shipped() {
		if k, err := c.translate(l); err == nil && !c.isDoubtful(l) && !c.isInImage(k.Symbol) && !slices.Contains(lacking, k.Name) {
			lacking = append(lacking, k.Name)
		}
	}
	if lacking != nil {
		c.report(images[0].Place, fmt.Sprintf("the image %s is stale, since it lacks the present code of %s; %s",
			images[0].Name, strings.Join(lacking, ", "), remedy))
	}
}

func (p *program) isInImage(symbol string) bool {
	for _, s := range p.packages {
		for _, im := range s.Registration.Images {
			if slices.Contains(im.Symbols, symbol) {
				return true
			}
		}
	}
	return false
}

// shipped returns the kernels that belong in the package's image: those that it declares, and those that it or one of its
// dependencies launches. The kernels of tests do not.
func (p *program) shipped() (launches []launch) {
	for _, s := range p.packages {
		for _, l := range s.Launches {
			if !isTest(l.Place.Filename) && (l.Kind == launched || (l.Kind == declared && s == p.own)) {
				launches = append(launches, l)
			}
		}
	}
	return launches
}
