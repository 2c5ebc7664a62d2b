//go:build ignore

package gpu

type Dim struct{ X, Y, Z int }

type Thread struct {
	ThreadIdx, BlockIdx, BlockDim, GridDim Dim

	state uintptr // 0 unless the thread belongs to a launch
}

type Number interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | ~float32 | ~float64
}

// thisThread gives Run its argument.
func thisThread() *Thread {
	return &Thread{
		Dim{threadIdx(0), threadIdx(1), threadIdx(2)}, Dim{blockIdx(0), blockIdx(1), blockIdx(2)},
		Dim{blockDim(0), blockDim(1), blockDim(2)}, Dim{gridDim(0), gridDim(1), gridDim(2)}, 1,
	}
}

//cuda:pure along(threadIdx, $0)
func threadIdx(axis int32) int

//cuda:pure along(blockIdx, $0)
func blockIdx(axis int32) int

//cuda:pure along(blockDim, $0)
func blockDim(axis int32) int

//cuda:pure along(gridDim, $0)
func gridDim(axis int32) int

func (t *Thread) Index() int { return t.BlockIdx.X*t.BlockDim.X + t.ThreadIdx.X }

func (t *Thread) Count() int { return t.GridDim.X * t.BlockDim.X }

func (t *Thread) needLaunch() {
	if t.state == 0 {
		panic("gpu: this Thread belongs to no launch")
	}
}

func (t *Thread) Sync() {
	t.needLaunch()
	barrier()
}

//cuda:cooperates barrier()
func barrier()

func Shared[T any](t *Thread) *T {
	t.needLaunch()
	return shared[T]()
}

//cuda:shared
func shared[T any]() *T

func Shuffle[T Number](t *Thread, v T, lane int) T {
	t.needLaunch()
	return shuffle(v, int32(lane&31))
}

func ShuffleDown[T Number](t *Thread, v T, by int) T { return shuffleDown(v, t.distance(by)) }

func ShuffleUp[T Number](t *Thread, v T, by int) T { return shuffleUp(v, t.distance(by)) }

func ShuffleXor[T Number](t *Thread, v T, mask int) T { return shuffleXor(v, t.distance(mask)) }

// distance turns what is out of range into 0, which gives each thread its own value.
func (t *Thread) distance(by int) int32 {
	t.needLaunch()
	if uint(by) > 31 {
		return 0
	}
	return int32(by)
}

func Ballot(t *Thread, p bool) uint32 {
	t.needLaunch()
	return ballot(p)
}

//cuda:cooperates __shfl_sync(~0u, $0, $1)
func shuffle[T Number](v T, lane int32) T

//cuda:cooperates __shfl_down_sync(~0u, $0, $1)
func shuffleDown[T Number](v T, by int32) T

//cuda:cooperates __shfl_up_sync(~0u, $0, $1)
func shuffleUp[T Number](v T, by int32) T

//cuda:cooperates __shfl_xor_sync(~0u, $0, $1)
func shuffleXor[T Number](v T, mask int32) T

//cuda:cooperates __ballot_sync(~0u, $0)
func ballot(p bool) uint32

//cuda:updates atomic_add($0, $1)
func Add[T Number](p *T, v T) T

//cuda:updates atomic_min($0, $1)
func Min[T Number](p *T, v T) T

//cuda:updates atomic_max($0, $1)
func Max[T Number](p *T, v T) T

//cuda:updates atomic_swap($0, $1)
func Swap[T Number](p *T, v T) T

//cuda:updates atomic_cas($0, $1, $2)
func CompareAndSwap[T Number](p *T, old, new T) bool
