package kernel

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A cached program must not outlive a change to any header that it includes, and NVRTC cannot list the files
// that it reads. So this file searches the text for everything that looks like an include, and then searches
// each file of that name in every folder. Finding too many files only costs a needless compilation.
// Where the scan could find too few, as when a macro names a file, it gives up, and nothing is cached.

var (
	lineSplice = regexp.MustCompile(`\\[ \t]*(?:\r\n?|\n)`)
	// macroIncludes match an include whose file is named by a macro. They are three patterns because package regexp
	// is a hundred times as fast with one that starts with plain text as with one that starts with a choice.
	macroIncludes = []*regexp.Regexp{
		regexp.MustCompile(`#` + directive + gap + `[A-Za-z_]`),
		regexp.MustCompile(`%:` + directive + gap + `[A-Za-z_]`),
		regexp.MustCompile(`__has_include(?:_next)?` + gap + `\(` + gap + `[A-Za-z_]`),
	}
)

const (
	blanks    = " \t\f\v"
	gap       = `(?:[` + blanks + `]|/\*(?s:.*?)\*/)*`
	directive = gap + `(?:include|include_next|import|embed)\b`
	// A name must end this soon after its keyword, which keeps a scan's time in proportion to the text.
	includeReach = 8 << 10
)

// includedNames returns the files that a text may include, and whether that list is sure to be complete.
// It ignores conditions and comments, and looks at each keyword by itself.
func includedNames(text string) (names []string, sure bool) {
	text = lineSplice.ReplaceAllString(text, "")
	for _, keyword := range []string{"include", "import", "embed"} {
		for _, rest, found := strings.Cut(text, keyword); found; _, rest, found = strings.Cut(rest, keyword) {
			near := rest[:min(len(rest), includeReach)]
			name, ended := nameAfterKeyword(near)
			if !ended && len(near) < len(rest) {
				return nil, false
			}
			if name != "" {
				names = append(names, name)
			}
		}
	}
	return names, !slices.ContainsFunc(macroIncludes, func(r *regexp.Regexp) bool { return r.MatchString(text) })
}

// nameAfterKeyword returns the name that text begins with, if any, and whether text was long enough to tell.
func nameAfterKeyword(text string) (name string, ended bool) {
	text = skipGap(strings.TrimPrefix(text, "_next"))
	text = skipGap(strings.TrimPrefix(text, "("))
	closers := "\"\n"
	switch {
	case len(text) < len("/*"):
		return "", false
	case text[0] == '<':
		closers = ">\n"
	case text[0] != '"':
		return "", true
	}
	length := strings.IndexAny(text[1:], closers)
	if length < 0 || text[1+length] == '\n' {
		return "", length >= 0
	}
	return text[1:][:length], true
}

// skipGap drops the blanks and block comments that text starts with.
func skipGap(text string) string {
	for {
		comment, ok := strings.CutPrefix(strings.TrimLeft(text, blanks), "/*")
		if !ok {
			return comment
		}
		_, text, _ = strings.Cut(comment, "*/")
	}
}

// An includeScan describes every file that a source could include.
type includeScan struct {
	dirs    []string
	scanned map[string]bool
	key     []string // each file's path and checksum
	unsure  bool     // a macro names a file, or one cannot be read

	fsHeader func(path string) (clean, text string, found bool)
}

// includesKey returns a part of a cache key that changes with the files that s includes, or false
// if those cannot be told. Headers in the compiler's own folders may include the user's in turn.
func (s Source) includesKey(compilerDirs []string) ([]string, bool) {
	scan := includeScan{scanned: map[string]bool{}, fsHeader: s.FSHeader}
	if len(s.IncludeDirs) > 0 {
		scan.dirs = append(append(scan.dirs, s.IncludeDirs...), compilerDirs...)
	}
	// The source is in no folder. No name can be found below os.DevNull.
	scan.text(s.DefinesHeader()+s.Text, os.DevNull)
	return scan.key, !scan.unsure
}

func (scan *includeScan) text(text, dir string) {
	names, sure := includedNames(text)
	scan.unsure = scan.unsure || !sure
	for _, name := range names {
		if filepath.IsAbs(name) {
			scan.file(name)
			continue
		}
		// filepath.Join would cancel a ".." against the folder's name, which is wrong if that is a link.
		scan.file(dir + "/" + name)
		for _, dir := range scan.dirs {
			scan.file(dir + "/" + name)
		}
	}
}

func (scan *includeScan) file(path string) {
	if IsInFS(path) {
		scan.fsFile(path)
		return
	}
	info, err := os.Stat(path)
	if err != nil || info.IsDir() || scan.unsure {
		return
	}
	slash := strings.LastIndexByte(path, '/')
	dir, err := filepath.EvalSymlinks(path[:slash+1])
	if err != nil || !info.Mode().IsRegular() || info.Size() > MaxSourceBytes {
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
	scan.key = append(scan.key, string(sum[:]))
	scan.unsure = err != nil
	scan.text(string(content), dir)
}

func (scan *includeScan) fsFile(path string) {
	clean, text, found := scan.fsHeader(path)
	if !found || scan.scanned[clean] {
		return
	}
	scan.scanned[clean] = true
	sum := sha256.Sum256([]byte(text))
	scan.key = append(scan.key, clean, string(sum[:]))
	scan.text(text, clean[:strings.LastIndexByte(clean, '/')])
}
