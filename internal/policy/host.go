package policy

// RingFrames is how many frames a transfer uses to pass the host's copy by. The host works on one while the other is
// transferred. More of them gain nothing.
const RingFrames = 2

// RingBytes is what those frames take.
const RingBytes = RingFrames * 2 << 20

// IdleCacheBytes is how much of the cache is kept for the sake of such transfers, which may take only half of it.
const IdleCacheBytes = 2 * RingBytes

// HostReserve returns how much of the host's memory is left for the cache, so long as a device can keep new memory
// instead. limit is 0 if there is none. A smaller cache is as right, but too small for many threads to fetch ahead.
func HostReserve(limit int64) int64 {
	const least, usual, most = 16 << 20, 128 << 20, 256 << 20
	if limit == 0 {
		return usual
	}
	return min(max(limit/4, least), most, limit)
}

// CacheShare returns how far the cache may grow by itself, given the room that the limit and the machine have for it. It
// would soon fill all that it gets, and can shrink only by unpinning. So beyond its reserve it leaves a little of the limit
// to small allocations, and half of the machine's room to the rest of the program.
func CacheShare(limit, underLimit, onMachine int64) int64 {
	return max(min(underLimit-limit/16, onMachine/2), min(HostReserve(limit), underLimit, onMachine))
}
