package hostcc

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Inline PTX becomes C++ if it is a plain list of the instructions in ptx_table.go. Anything else, such as a predicate or
// a register of the statement's own, stays an asm statement, which the prelude refuses.

// translatePTX is a [hostcode.Assembler]. Its function is a lambda, whose parameters stand for the registers.
func translatePTX(text string, constraints []string) (function string, ok bool) {
	params := make([]string, len(constraints))
	for i, constraint := range constraints {
		if params[i], ok = ptxConstraints[constraint]; !ok {
			return "", false
		}
		params[i] += fmt.Sprint(" __r", i)
	}
	text = strings.TrimSpace(ptxComment.ReplaceAllString(text, ""))
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") {
		text = text[1 : len(text)-1]
	}
	var body strings.Builder
	for statement := range strings.SplitSeq(text, ";") {
		words := strings.Fields(statement)
		if len(words) == 0 {
			continue
		}
		code, ok := ptxStatement{constraints, words[0], strings.Join(words[1:], "")}.translate()
		if !ok {
			return "", false
		}
		body.WriteString(code + "; ")
	}
	if body.Len() == 0 {
		body.WriteString("__atomic_signal_fence(__ATOMIC_SEQ_CST); ") // an empty statement is a barrier for the compiler
	}
	return fmt.Sprintf("[](%s) { %s}", strings.Join(params, ", "), body.String()), true
}

// A ptxStatement is one instruction.
type ptxStatement struct {
	constraints      []string
	opcode, operands string // the latter without spaces
}

var (
	ptxComment     = regexp.MustCompile(`//.*`)
	ptxPlaceholder = regexp.MustCompile(`[$@#][1-4]`)
	ptxInteger     = regexp.MustCompile(`^(-?(?:0[xX][[:xdigit:]]+|\d+))U?$`)
	ptxFloat       = regexp.MustCompile(`^0(?:[fF]([[:xdigit:]]{8})|[dD]([[:xdigit:]]{16}))$`)
	ptxAddress     = regexp.MustCompile(`^\[(%\d+)(?:\+(-?\d+))?\]$`)
	ptxAccess      = regexp.MustCompile(`^(ld|st)(\.volatile|\.relaxed|\.acquire|\.release)?(?:\.cta|\.gpu|\.sys)?(?:\.global)?` +
		`(\.cg|\.cv)?(?:\.(?:nc|ca|cs|lu|wb|wt|L[12]::(?:evict_\w+|no_allocate|\d+B)))*(?:\.v([24]))?\.(\w+)$`)
)

func (s ptxStatement) translate() (code string, ok bool) {
	if code, ok := ptxCommands[strings.TrimSpace(s.opcode+" "+s.operands)]; ok {
		return code, true
	}
	if match := ptxAccess.FindStringSubmatch(s.opcode); match != nil {
		length, _ := strconv.Atoi(match[4])
		return s.access(match[1], ptxOrders[match[2]+match[3]], max(length, 1), match[5])
	}
	dot := strings.LastIndex(s.opcode, ".")
	name, kind := s.opcode[:max(dot, 0)], s.opcode[dot+1:]
	name, flushes := strings.CutSuffix(name, ".ftz")
	instruction := ptxInstructions[name]
	if !slices.Contains(strings.Fields(instruction.types), kind) || flushes && kind != "f32" {
		return "", false
	}
	flushed := func(value string) string {
		if flushes {
			return "__ptx::__flush(" + value + ")"
		}
		return value
	}
	operands, used, ok := strings.Split(s.operands, ","), 0, true
	value := ptxPlaceholder.ReplaceAllStringFunc(instruction.value, func(placeholder string) string {
		i := int(placeholder[1] - '0')
		if used = max(used, i); i >= len(operands) {
			return ""
		}
		operand, known := s.read(operands[i], map[byte]string{'$': kind, '@': "u" + kind[1:], '#': "u32"}[placeholder[0]])
		ok = ok && known
		return flushed(operand)
	})
	code, known := s.write(operands[0], flushed(value))
	return code, ok && known && used == len(operands)-1
}

// access translates ld and st of global or generic addresses.
func (s ptxStatement) access(direction, order string, length int, kind string) (code string, ok bool) {
	operands := strings.Split(strings.NewReplacer("{", "", "}", "").Replace(s.operands), ",")
	if len(operands) != length+1 || ptxTypes[kind] == "" || order == "" {
		return "", false
	}
	address, values := operands[0], operands[1:]
	if direction == "ld" {
		address, values = operands[length], operands[:length]
	}
	match := ptxAddress.FindStringSubmatch(address)
	if match == nil {
		return "", false
	}
	base, ok := s.read(match[1], "u64")
	offset, _ := strconv.Atoi(match[2])
	// The address is taken first, since a load may overwrite its register.
	code = fmt.Sprintf("{ auto *__p = reinterpret_cast<%s *>(%s + %d); ", ptxTypes[kind], base, offset)
	for i, value := range values {
		var known bool
		if direction == "ld" {
			value, known = s.write(value, fmt.Sprintf("__ptx::__load<__ptx::%s>(__p + %d)", order, i))
		} else {
			value, known = s.read(value, kind)
			value = fmt.Sprintf("__ptx::__store<__ptx::%s>(__p + %d, %s)", order, i, value)
		}
		code, ok = code+value+"; ", ok && known
	}
	return code + "}", ok
}

// register returns the parameter and the constraint of an operand such as %2.
func (s ptxStatement) register(operand string) (name, constraint string) {
	for i, constraint := range s.constraints {
		if operand == fmt.Sprint("%", i) {
			return fmt.Sprint("__r", i), constraint
		}
	}
	return "", ""
}

// read returns an operand's value as one of PTX's types.
func (s ptxStatement) read(operand, kind string) (code string, ok bool) {
	value, constraint := s.register(operand)
	integer, float := ptxInteger.FindStringSubmatch(operand), ptxFloat.FindStringSubmatch(operand)
	switch {
	case value != "":
		ok = constraint != "n" || kind[0] != 'f'
	case integer != nil:
		value, ok = integer[1]+"ull", kind[0] != 'f'
	case float != nil:
		value, ok = "0x"+float[1]+float[2]+"u", kind[1:] == strconv.Itoa(4*len(float[1]+float[2]))
	case strings.HasPrefix(operand, "%"):
		value, ok = ptxSpecialRegisters[strings.TrimLeft(operand, "%")]
	}
	return fmt.Sprintf("__ptx::__as<%s>(%s)", ptxTypes[kind], value), ok
}

// write returns a statement that puts a value in an output operand.
func (s ptxStatement) write(operand, value string) (code string, ok bool) {
	name, constraint := s.register(operand)
	return fmt.Sprintf("__ptx::__set(%s, %s)", name, value), strings.ContainsAny(constraint, "=+")
}
