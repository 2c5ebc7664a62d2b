package guest

import (
	"maps"
	"slices"
	"unicode/utf8"
)

// Subsections of the custom section "name".
const (
	functionNames = 1
	globalNames   = 7
)

// names returns as much of a subsection as can be read. A custom section cannot make a module invalid.
func (m *module) names(subsection byte) map[uint32]string {
	names := map[uint32]string{}
	for r := (&reader{data: m.custom["name"], err: new(error)}); r.more(); {
		if id, content := r.byte(), r.part(); id == subsection {
			for range content.items() {
				index := content.uint()
				names[index] = content.name()
			}
		}
	}
	return names
}

// nameSection returns one with the functions' names alone, by which a trap tells where it happened.
func (m *module) nameSection() []byte {
	var list vector
	names := m.names(functionNames)
	for _, index := range slices.Sorted(maps.Keys(names)) {
		if name := names[index]; utf8.ValidString(name) {
			list.add(writer{}.uint(index).name(name))
		}
	}
	return writer{}.name("name").raw(functionNames).part(list.encode())
}
