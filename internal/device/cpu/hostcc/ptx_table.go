package hostcc

// ptxConstraints gives the type of the parameter that stands for an operand of an asm statement.
var ptxConstraints = map[string]string{
	"h": "auto", "r": "auto", "l": "auto", "n": "auto", "f": "float", "d": "double",
	"=h": "auto &", "=r": "auto &", "=l": "auto &", "=f": "auto &", "=d": "auto &",
	"+h": "auto &", "+r": "auto &", "+l": "auto &", "+f": "auto &", "+d": "auto &",
}

var ptxTypes = map[string]string{
	"b8": "unsigned char", "u8": "unsigned char", "s8": "signed char",
	"b16": "unsigned short", "u16": "unsigned short", "s16": "short",
	"b32": "unsigned", "u32": "unsigned", "s32": "int", "f32": "float",
	"b64": "unsigned long long", "u64": "unsigned long long", "s64": "long long", "f64": "double",
}

// ptxOrders gives the Order in include/unimem/ptx.h for the qualifiers of ld and st.
var ptxOrders = map[string]string{
	"": "__weak", ".cg": "__uncached", ".cv": "__uncached",
	".volatile": "__relaxed", ".relaxed": "__relaxed", ".acquire": "__ordered", ".release": "__ordered",
}

// ptxSpecialRegisters describe a device with one multiprocessor.
var ptxSpecialRegisters = map[string]string{
	"laneid": "__ptx::__lane()", "warpid": "__ptx::__warp()", "smid": "0u", "nsmid": "1u",
	"lanemask_eq": "1u << __ptx::__lane()",
	"lanemask_lt": "~(~0u << __ptx::__lane())", "lanemask_le": "~(~1u << __ptx::__lane())",
	"lanemask_ge": "~0u << __ptx::__lane()", "lanemask_gt": "~1u << __ptx::__lane()",
	"clock": "::clock64()", "clock64": "::clock64()", "globaltimer": "::clock64()",
	"tid.x": "::threadIdx.x", "tid.y": "::threadIdx.y", "tid.z": "::threadIdx.z",
	"ntid.x": "::blockDim.x", "ntid.y": "::blockDim.y", "ntid.z": "::blockDim.z",
	"ctaid.x": "::blockIdx.x", "ctaid.y": "::blockIdx.y", "ctaid.z": "::blockIdx.z",
	"nctaid.x": "::gridDim.x", "nctaid.y": "::gridDim.y", "nctaid.z": "::gridDim.z",
}

// ptxCommands are whole statements that have no result.
var ptxCommands = map[string]string{
	"trap": "__trap()", "bar.sync 0": "__syncthreads()", "barrier.sync 0": "__syncthreads()",
	"membar.cta": "__threadfence_block()", "membar.gl": "__threadfence()", "membar.sys": "__threadfence_system()",
	"fence.sc.cta": "__threadfence_block()", "fence.sc.gpu": "__threadfence()", "fence.sc.sys": "__threadfence_system()",
	"fence.acq_rel.cta": "__threadfence_block()", "fence.acq_rel.gpu": "__threadfence()", "fence.acq_rel.sys": "__threadfence_system()",
}

const (
	ptxBits     = "b32 b64"
	ptxIntegers = "u32 s32 u64 s64"
)

// ptxInstructions gives the types that an instruction may end in, and the value of its first operand. In that, $1 is the
// second operand in the instruction's type, @1 is the same without a sign, so that it wraps, and #1 has 32 bits.
var ptxInstructions = map[string]struct{ types, value string }{
	"mov": {"b16 u16 s16 f32 f64 b32 b64 " + ptxIntegers, "$1"},

	"add":      {ptxIntegers, "@1 + @2"},
	"sub":      {ptxIntegers, "@1 - @2"},
	"mul.lo":   {ptxIntegers, "@1 * @2"},
	"mul.hi":   {ptxIntegers, "__ptx::__high($1, $2)"},
	"mul.wide": {"u32 s32", "1ull * $1 * $2"},
	"mad.lo":   {ptxIntegers, "@1 * @2 + @3"},
	"mad.hi":   {ptxIntegers, "__ptx::__high($1, $2) + @3"},

	"add.cc":     {ptxIntegers, "__ptx::__add(@1, @2, false)"},
	"addc.cc":    {ptxIntegers, "__ptx::__add(@1, @2, __ptx::__carry())"},
	"addc":       {ptxIntegers, "@1 + @2 + __ptx::__carry()"},
	"sub.cc":     {ptxIntegers, "__ptx::__subtract(@1, @2, false)"},
	"subc.cc":    {ptxIntegers, "__ptx::__subtract(@1, @2, __ptx::__carry())"},
	"subc":       {ptxIntegers, "@1 - @2 - __ptx::__carry()"},
	"mad.lo.cc":  {ptxIntegers, "__ptx::__add(@1 * @2, @3, false)"},
	"mad.hi.cc":  {ptxIntegers, "__ptx::__add(__ptx::__high($1, $2), @3, false)"},
	"madc.lo.cc": {ptxIntegers, "__ptx::__add(@1 * @2, @3, __ptx::__carry())"},
	"madc.hi.cc": {ptxIntegers, "__ptx::__add(__ptx::__high($1, $2), @3, __ptx::__carry())"},
	"madc.lo":    {ptxIntegers, "@1 * @2 + @3 + __ptx::__carry()"},
	"madc.hi":    {ptxIntegers, "__ptx::__high($1, $2) + @3 + __ptx::__carry()"},

	"and":         {ptxBits, "$1 & $2"},
	"or":          {ptxBits, "$1 | $2"},
	"xor":         {ptxBits, "$1 ^ $2"},
	"not":         {ptxBits, "~$1"},
	"popc":        {ptxBits, "__popcll($1)"},
	"bfind":       {"u32 u64", "63 - __clzll($1)"},
	"bfe":         {ptxIntegers, "__ptx::__extract($1, #2, #3)"},
	"bfi":         {ptxBits, "__ptx::__insert($1, $2, #3, #4)"},
	"prmt":        {"b32", "__ptx::__permute($1, $2, $3)"},
	"lop3":        {"b32", "__ptx::__look_up($1, $2, $3, $4)"},
	"shf.l.wrap":  {"b32", "__funnelshift_l($1, $2, $3)"},
	"shf.r.wrap":  {"b32", "__funnelshift_r($1, $2, $3)"},
	"shf.l.clamp": {"b32", "__funnelshift_lc($1, $2, $3)"},
	"shf.r.clamp": {"b32", "__funnelshift_rc($1, $2, $3)"},

	"fma.rn":       {"f32 f64", "::fma($1, $2, $3)"},
	"rcp.approx":   {"f32", "1 / $1"},
	"sqrt.approx":  {"f32", "::sqrtf($1)"},
	"rsqrt.approx": {"f32", "::rsqrtf($1)"},
	"ex2.approx":   {"f32", "::exp2f($1)"},
	"lg2.approx":   {"f32", "::log2f($1)"},
	"sin.approx":   {"f32", "::sinf($1)"},
	"cos.approx":   {"f32", "::cosf($1)"},
	"tanh.approx":  {"f32", "::tanhf($1)"},
}
