package policy

// RingBytes is the host's cache for the sake of one transfer that passes the host's copy by. Such a transfer has two
// frames, and may take only half of the cache.
const RingBytes = 8 << 20

// IdleCacheBytes is how much of the cache is kept for such transfers, so that a few at once need not pin frames anew.
const IdleCacheBytes = 4 * RingBytes

// HostReserve returns how much of the host's memory is left for the cache, so long as a device can keep new memory
// instead. limit is 0 if there is none. A smaller cache is as right, but too small for many threads to fetch ahead.
func HostReserve(limit int64) int64 {
	const least, usual, most = 16 << 20, 128 << 20, 256 << 20
	if limit == 0 {
		return usual
	}
	return min(max(limit/4, least), most, limit)
}
