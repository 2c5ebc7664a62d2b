package preinit

const (
	internal = "github.com/unimem/unimem/internal/"
	self     = internal + "device/wasm32/preinit"
)

// Needed reports whether the worker initialises the package with that path. It is true for all that the
// worker imports, directly or not, and for the rest of the standard library. A module may have any name,
// such as "app" or "crypto", so the form of a path does not tell whether it is a standard one.
func Needed(path string) bool {
	for _, prefix := range neededTrees {
		if hasPrefix(path+"/", prefix+"/") {
			return true
		}
	}
	for _, needed := range neededPackages {
		if path == needed {
			return true
		}
	}
	return false
}

func hasPrefix(s, prefix string) bool { return len(s) >= len(prefix) && s[:len(prefix)] == prefix }

var neededTrees = []string{
	internal + "device/wasm32", internal + "kernel", "github.com/tetratelabs/wazero", "golang.org/x/sys",

	// The standard library's own.
	"internal", "vendor/golang.org", "crypto/internal", "crypto/tls/internal", "embed/internal", "go/internal",
	"image/internal", "log/internal", "log/slog/internal", "math/big/internal", "net/http/internal", "net/internal",
	"os/exec/internal", "reflect/internal", "runtime/race/internal", "testing/internal",
}

var neededPackages = []string{
	internal + "cache", internal + "device", internal + "device/worker", internal + "errs",
	internal + "image", internal + "mem", internal + "printable", internal + "sysmem",

	"archive/tar", "archive/zip", "bufio", "bytes", "cmp", "compress/bzip2", "compress/flate", "compress/gzip", "compress/lzw",
	"compress/zlib", "container/heap", "container/list", "container/ring", "context", "crypto", "crypto/aes", "crypto/cipher",
	"crypto/des", "crypto/dsa", "crypto/ecdh", "crypto/ecdsa", "crypto/ed25519", "crypto/elliptic", "crypto/fips140",
	"crypto/hkdf", "crypto/hmac", "crypto/hpke", "crypto/md5", "crypto/mlkem", "crypto/mlkem/mlkemtest", "crypto/pbkdf2",
	"crypto/rand", "crypto/rc4", "crypto/rsa", "crypto/sha1", "crypto/sha256", "crypto/sha3", "crypto/sha512", "crypto/subtle",
	"crypto/tls", "crypto/x509", "crypto/x509/pkix", "database/sql", "database/sql/driver", "debug/buildinfo", "debug/dwarf",
	"debug/elf", "debug/gosym", "debug/macho", "debug/pe", "debug/plan9obj", "embed", "encoding", "encoding/ascii85",
	"encoding/asn1", "encoding/base32", "encoding/base64", "encoding/binary", "encoding/csv", "encoding/gob", "encoding/hex",
	"encoding/json", "encoding/pem", "encoding/xml", "errors", "expvar", "flag", "fmt", "go/ast", "go/build",
	"go/build/constraint", "go/constant", "go/doc", "go/doc/comment", "go/format", "go/importer", "go/parser", "go/printer",
	"go/scanner", "go/token", "go/types", "go/version", "hash", "hash/adler32", "hash/crc32", "hash/crc64", "hash/fnv",
	"hash/maphash", "html", "html/template", "image", "image/color", "image/color/palette", "image/draw", "image/gif",
	"image/jpeg", "image/png", "index/suffixarray", "io", "io/fs", "io/ioutil", "iter", "log", "log/slog", "log/syslog",
	"maps", "math", "math/big", "math/bits", "math/cmplx", "math/rand", "math/rand/v2", "mime", "mime/multipart",
	"mime/quotedprintable", "net", "net/http", "net/http/cgi", "net/http/cookiejar", "net/http/fcgi", "net/http/httptest",
	"net/http/httptrace", "net/http/httputil", "net/http/pprof", "net/mail", "net/netip", "net/rpc", "net/rpc/jsonrpc",
	"net/smtp", "net/textproto", "net/url", "os", "os/exec", "os/signal", "os/user", "path", "path/filepath", "plugin",
	"reflect", "regexp", "regexp/syntax", "runtime", "runtime/cgo", "runtime/coverage", "runtime/debug", "runtime/metrics",
	"runtime/pprof", "runtime/race", "runtime/trace", "slices", "sort", "strconv", "strings", "structs", "sync", "sync/atomic",
	"syscall", "testing", "testing/cryptotest", "testing/fstest", "testing/iotest", "testing/quick", "testing/slogtest",
	"testing/synctest", "text/scanner", "text/tabwriter", "text/template", "text/template/parse", "time", "time/tzdata",
	"unicode", "unicode/utf16", "unicode/utf8", "unique", "unsafe", "weak",
}
