package gpu

import (
	"debug/elf"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/unimem/unimem/internal/cache"
	"github.com/unimem/unimem/internal/gokernel"
	"github.com/unimem/unimem/internal/translate"
)

// A cachedTranslator keeps its results on disk, so that a program translates each kernel only in its first run.
type cachedTranslator struct {
	translator *translate.Translator
	key        []string // of all that a result depends on, but the kernel's name. It is nil if that is not known
}

func newCachedTranslator(packages map[string][]translate.File) *cachedTranslator {
	c := &cachedTranslator{translator: translate.New(packages)}
	linked := sync.OnceValue(func() map[translate.Declaration]int { return linkedFunctions(packages) })
	c.translator.IsCompiled = func(d translate.Declaration) bool { return linked()[d] > 0 }
	id := buildID()
	if !strings.Contains(id, "/") { // some build systems give all programs one word
		return c
	}
	c.key = []string{"translation", id}
	for _, importPath := range slices.Sorted(maps.Keys(packages)) {
		for _, file := range packages[importPath] {
			c.key = append(c.key, importPath, file.Name, string(file.Text))
		}
	}
	return c
}

func (c *cachedTranslator) kernel(typeName, method string) (k *gokernel.Kernel, err error) {
	if c.key == nil {
		return c.translator.Kernel(typeName, method)
	}
	data, err := cache.Get(slices.Concat(c.key, []string{typeName, method}), func() ([]byte, error) {
		if k, err = c.translator.Kernel(typeName, method); err != nil {
			return nil, err
		}
		return json.Marshal(k)
	})
	if err == nil && k == nil {
		err = json.Unmarshal(data, &k)
	}
	return k, err
}

// buildID stands for the translator's version. It is empty except on Linux, or if the program was linked without one.
func buildID() string {
	executable, err := elf.Open("/proc/self/exe")
	if err != nil {
		return ""
	}
	defer executable.Close() //nolint:errcheck // it was only read
	section := executable.Section(".note.go.buildid")
	if section == nil {
		return ""
	}
	const header = 16
	note, _ := section.Data()
	return strings.Trim(string(note[min(header, len(note)):]), "\x00")
}
