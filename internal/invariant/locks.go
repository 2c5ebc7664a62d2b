package invariant

// A Lock names a mutex of the lock order. It is the type argument of that mutex:
//
//	mu invariant.Mutex[invariant.HeapMu]
//
// The name is a type, and not a value, so that the zero mutex is ready to use and takes no more room than a plain one.
type Lock interface{ rank() rank }

// The locks, in their order. The package comment says what each guards.
type (
	BatchMu        struct{}
	PECollectiveMu struct{}
	JobCompiling   struct{}
	StartupMu      struct{}
	ModuleUse      struct{}
	ModuleMu       struct{}
	PEMu           struct{}
	RuntimeMu      struct{}
	QueuePoolMu    struct{}
	RuntimeStatsMu struct{}
	HeapMu         struct{}
	ArenasMu       struct{}
	GateMu         struct{}
)

// A rank is a lock's position in the order.
type rank uint8

func (BatchMu) rank() rank        { return 0 }
func (PECollectiveMu) rank() rank { return 1 }
func (JobCompiling) rank() rank   { return 2 }
func (StartupMu) rank() rank      { return 3 }
func (ModuleUse) rank() rank      { return 4 }
func (ModuleMu) rank() rank       { return 5 }
func (PEMu) rank() rank           { return 6 }
func (RuntimeMu) rank() rank      { return 7 }
func (QueuePoolMu) rank() rank    { return 8 }
func (RuntimeStatsMu) rank() rank { return 9 }
func (HeapMu) rank() rank         { return 10 }
func (ArenasMu) rank() rank       { return 11 }
func (GateMu) rank() rank         { return 12 }

// lockNames has the names that the package comment uses, by rank.
var lockNames = [...]string{
	"Batch.mu", "PE.collectiveMu", "job.compiling", "startup.mu", "Module.use", "Module.mu", "PE.mu",
	"Runtime.mu", "queuePool.mu", "Runtime.statsMu", "Heap.mu", "arenasMu", "gate.mu",
}
