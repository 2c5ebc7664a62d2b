package kernel

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// NVRTC cannot list the files that it reads, so they are found by their names in the text. Conditions
// and comments are not heeded and every folder is tried, which can only find too many.
const gap = `(?:[ \t]|/\*(?s:.*?)\*/)*`

var (
	lineSplice   = regexp.MustCompile(`\\[ \t]*\r?\n`)
	namedInclude = regexp.MustCompile(`(?:include|include_next|import|embed)` + gap + `\(?` + gap + `(?:"([^"\n]+)"|<([^>\n]+)>)`)
	macroInclude = regexp.MustCompile(`(?:(?:#|%:)` + gap + `(?:include|include_next|import|embed)\b|__has_include(?:_next)?` + gap + `\()` + gap + `[A-Za-z_]`)
)

// An includeScan describes every file that a source could include.
type includeScan struct {
	dirs    []string
	scanned map[string]bool
	key     []string // each file's path and checksum
	unsure  bool     // a macro names a file, or one cannot be read
}

// includesKey returns a part of a cache key that changes with the files that s includes, or false
// if those cannot be told. Headers in the compiler's own folders may include the user's in turn.
func (s Source) includesKey(compilerDirs []string) ([]string, bool) {
	scan := includeScan{scanned: map[string]bool{}}
	if len(s.IncludeDirs) > 0 {
		scan.dirs = append(append(scan.dirs, s.IncludeDirs...), compilerDirs...)
	}
	// No file lies beside the source.
	scan.text(s.DefinesHeader()+s.Text, os.DevNull)
	return scan.key, !scan.unsure
}

func (scan *includeScan) text(text, dir string) {
	text = lineSplice.ReplaceAllString(text, "")
	scan.unsure = scan.unsure || macroInclude.MatchString(text)
	for _, match := range namedInclude.FindAllStringSubmatch(text, -1) {
		name := match[1] + match[2]
		if filepath.IsAbs(name) {
			scan.file(name)
			continue
		}
		// Join would undo a ".." by the letter, where the system follows a link first.
		scan.file(dir + "/" + name)
		for _, dir := range scan.dirs {
			scan.file(dir + "/" + name)
		}
	}
}

func (scan *includeScan) file(path string) {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() || scan.unsure {
		return
	}
	slash := strings.LastIndexByte(path, '/')
	dir, err := filepath.EvalSymlinks(path[:slash+1])
	if err != nil || !info.Mode().IsRegular() {
		scan.unsure = true
		return
	}
	resolved := dir + path[slash:]
	scan.key = append(scan.key, path, resolved)
	if scan.scanned[resolved] {
		return
	}
	scan.scanned[resolved] = true
	content, err := os.ReadFile(path)
	sum := sha256.Sum256(content)
	scan.key, scan.unsure = append(scan.key, string(sum[:])), err != nil
	scan.text(string(content), dir)
}
