package hostcc

import "testing"

// The conformance tests run the PTX that is translated.
func TestOtherPTXIsNotTranslated(t *testing.T) {
	constraints := []string{"=r", "r", "l", "=f", "n"}
	if _, ok := translatePTX("add.u32 %0, %1, %4; ld.global.f32 %3, [%2+4];", constraints); !ok {
		t.Fatal("plain instructions were refused")
	}
	for _, text := range []string{
		"add.sat.s32 %0, %1, %1;", "add.u32 %0, %1;", "add.u32 %0, %1, %1, %1;", "add.u32 %1, %1, %1;", "add.u32 %0, %1, %5;",
		"add.ftz.u32 %0, %1, %1;", "@p add.u32 %0, %1, %1;", "{ .reg .u32 t; mov.u32 t, %1; }", "prmt.b32.f4e %0, %1, %1, %1;",
		"mov.f32 %3, 1;", "mov.f32 %3, %4;", "mov.f32 %3, 0d3ff0000000000000;", "mov.b32 %0, {%1, %1};", "mov.u32 %0, 1+exit();",
		"mov.u32 %0, %%envreg0;", "ld.shared.u32 %0, [%1];", "ld.global.v2.u32 %0, [%2];", "ld.global.u32 %0, [table];",
		"bar.sync 1;", "bar.sync 0, 64;", "mov.u32 %0, %1; exit;", "mov.", ".", "mov.u32",
	} {
		if function, ok := translatePTX(text, constraints); ok {
			t.Errorf("%s became %s", text, function)
		}
	}
}
