package micro

import (
	"testing"

	"github.com/unimem/unimem/internal/bench/benchtest"
	"github.com/unimem/unimem/internal/testkit/must"
)

func TestSharedSideOfTheProducts(t *testing.T) {
	testSharedSide(t, sgemmProduct)
	testSharedSide(t, denseProduct)
}

func testSharedSide[T float](t *testing.T, p product[T]) {
	trial := benchtest.Trial(t, "sim")
	m, err := openUnimemMultiplier(trial, p, 33)
	must.Succeed(t, err)
	_, err = m.time(1)
	must.Succeed(t, err)

	m.c[len(m.c)-1]++
	if m.check() == nil {
		t.Error("a wrong element passed")
	}
	multiply := m.multiply
	m.multiply = func(reversed bool) error {
		if reversed {
			return multiply(reversed)
		}
		return nil
	}
	if _, err := m.time(2); err == nil {
		t.Error("timed products that never ran passed")
	}
}
