//go:build ignore

package atomic

func LoadInt32(p *int32) int32                          { return load(p, 0) }
func StoreInt32(p *int32, v int32)                      { swap(p, v) }
func SwapInt32(p *int32, v int32) int32                 { return swap(p, v) }
func CompareAndSwapInt32(p *int32, old, new int32) bool { return compareAndSwap(p, old, new) }
func AddInt32(p *int32, v int32) int32                  { return add(p, v) + v }
func AndInt32(p *int32, v int32) int32                  { return and(p, v) }
func OrInt32(p *int32, v int32) int32                   { return or(p, v) }

func LoadInt64(p *int64) int64                          { return load(p, 0) }
func StoreInt64(p *int64, v int64)                      { swap(p, v) }
func SwapInt64(p *int64, v int64) int64                 { return swap(p, v) }
func CompareAndSwapInt64(p *int64, old, new int64) bool { return compareAndSwap(p, old, new) }
func AddInt64(p *int64, v int64) int64                  { return add(p, v) + v }
func AndInt64(p *int64, v int64) int64                  { return and(p, v) }
func OrInt64(p *int64, v int64) int64                   { return or(p, v) }

func LoadUint32(p *uint32) uint32                          { return load(p, 0) }
func StoreUint32(p *uint32, v uint32)                      { swap(p, v) }
func SwapUint32(p *uint32, v uint32) uint32                { return swap(p, v) }
func CompareAndSwapUint32(p *uint32, old, new uint32) bool { return compareAndSwap(p, old, new) }
func AddUint32(p *uint32, v uint32) uint32                 { return add(p, v) + v }
func AndUint32(p *uint32, v uint32) uint32                 { return and(p, v) }
func OrUint32(p *uint32, v uint32) uint32                  { return or(p, v) }

func LoadUint64(p *uint64) uint64                          { return load(p, 0) }
func StoreUint64(p *uint64, v uint64)                      { swap(p, v) }
func SwapUint64(p *uint64, v uint64) uint64                { return swap(p, v) }
func CompareAndSwapUint64(p *uint64, old, new uint64) bool { return compareAndSwap(p, old, new) }
func AddUint64(p *uint64, v uint64) uint64                 { return add(p, v) + v }
func AndUint64(p *uint64, v uint64) uint64                 { return and(p, v) }
func OrUint64(p *uint64, v uint64) uint64                  { return or(p, v) }

func LoadUintptr(p *uintptr) uintptr                          { return load(p, 0) }
func StoreUintptr(p *uintptr, v uintptr)                      { swap(p, v) }
func SwapUintptr(p *uintptr, v uintptr) uintptr               { return swap(p, v) }
func CompareAndSwapUintptr(p *uintptr, old, new uintptr) bool { return compareAndSwap(p, old, new) }
func AddUintptr(p *uintptr, v uintptr) uintptr                { return add(p, v) + v }
func AndUintptr(p *uintptr, v uintptr) uintptr                { return and(p, v) }
func OrUintptr(p *uintptr, v uintptr) uintptr                 { return or(p, v) }

//cuda:publishes atomic_swap($0, $1)
func swap[T any](p *T, v T) T

//cuda:publishes atomic_cas($0, $1, $2)
func compareAndSwap[T any](p *T, old, new T) bool

//cuda:publishes atomic_add($0, $1)
func add[T any](p *T, v T) T

//cuda:publishes atomic_and($0, $1)
func and[T any](p *T, v T) T

//cuda:publishes atomic_or($0, $1)
func or[T any](p *T, v T) T

type (
	Int32   struct{ integer[int32] }
	Int64   struct{ integer[int64] }
	Uint32  struct{ integer[uint32] }
	Uint64  struct{ integer[uint64] }
	Uintptr struct{ integer[uintptr] }
	Bool    struct{ v uint32 }
)

type integer[T int32 | int64 | uint32 | uint64 | uintptr] struct{ v T }

func (x *integer[T]) Load() T                        { return load(&x.v, T(0)) }
func (x *integer[T]) Store(v T)                      { swap(&x.v, v) }
func (x *integer[T]) Swap(v T) T                     { return swap(&x.v, v) }
func (x *integer[T]) CompareAndSwap(old, new T) bool { return compareAndSwap(&x.v, old, new) }
func (x *integer[T]) Add(v T) T                      { return add(&x.v, v) + v }
func (x *integer[T]) And(v T) T                      { return and(&x.v, v) }
func (x *integer[T]) Or(v T) T                       { return or(&x.v, v) }

func (x *Bool) Load() bool                        { return LoadUint32(&x.v) != 0 }
func (x *Bool) Store(v bool)                      { swap(&x.v, bit(v)) }
func (x *Bool) Swap(v bool) bool                  { return swap(&x.v, bit(v)) != 0 }
func (x *Bool) CompareAndSwap(old, new bool) bool { return compareAndSwap(&x.v, bit(old), bit(new)) }

//cuda:pure (u32)$0
func bit(v bool) uint32

//cuda:loads atomic_load($0, $1)
func load[T any](p *T, ofItsType T) T
