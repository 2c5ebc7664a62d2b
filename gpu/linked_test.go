package gpu

import (
	"testing"

	"github.com/unimem/unimem/internal/testkit/must"
)

func TestDeclarationOf(t *testing.T) {
	for function, want := range map[string][3]string{
		"main.min": {"main", "", "min"},
		"example.com/yaml%2ev3.min[go.shape.[]a.b/c.T]":        {"example.com/yaml.v3", "", "min"},
		"a.b/p.(*list[go.shape.[2]a.b/q.T]).push":              {"a.b/p", "list", "push"},
		"main.k[go.shape.int].host.getter[go.shape.int].func1": {"main", "k", "host.getter[go.shape.int].func1"},
		"": {},
	} {
		d := declarationOf(function)
		must.Equal(t, function, [3]string{d.Package, d.Receiver, d.Name}, want)
	}
}
