package audit

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gofrs/flock"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/disk"
)

// maxSiblings is how many processes can be given the same path. Each writes a file of its own.
const maxSiblings = 100

// FileOptions are the settings of a [File].
type FileOptions struct {
	Path       string
	MaxSizeMB  int
	MaxBackups int // 0 keeps all
	// Echo, if set, gets a copy of every line.
	Echo io.Writer
}

// A File is a private, rotating audit file with one writer. A [Log] serialises
// the calls to it.
type File struct {
	logger *lumberjack.Logger
	lock   *flock.Flock
	echo   io.Writer
	// opened is the file that the logger is writing to, or nil after a failed write.
	opened fs.FileInfo
}

// OpenFile claims options.Path or, if another process has, a sibling such as
// audit.2.log: two writers would overwrite each other's lines at rotation.
func OpenFile(options FileOptions) (*File, error) {
	path := options.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // rotation would move the link and leave its target behind
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", options.Path)
	}
	path, lock, err := claim(path)
	if err != nil {
		return nil, err
	}
	f := &File{
		logger: &lumberjack.Logger{Filename: path, MaxSize: options.MaxSizeMB, MaxBackups: options.MaxBackups},
		lock:   lock, echo: options.Echo,
	}
	// Kubernetes makes old files readable by the pod's fsGroup at every mount, so make them private again.
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	backups := regexp.MustCompile("^" + regexp.QuoteMeta(stem) + `-\d{4}-\d\d-\d\dT`)
	if err := errors.Join(disk.MakePrivate(filepath.Dir(path), backups.MatchString), f.reopen()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// claim locks the first free path of audit.log, audit.2.log, audit.3.log and so on, and returns it.
func claim(wanted string) (string, *flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(wanted), 0o700); err != nil {
		return "", nil, err
	}
	ext := filepath.Ext(wanted)
	path := wanted
	for n := 2; n <= maxSiblings+1; n++ {
		lock := flock.New(filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".lock"))
		ok, err := lock.TryLock()
		if ok || err != nil {
			return path, lock, err
		}
		path = fmt.Sprintf("%s.%d%s", strings.TrimSuffix(wanted, ext), n, ext)
	}
	return "", nil, fmt.Errorf("%d processes are already writing %s", maxSiblings, wanted)
}

// Write appends one line, to a new file if the old one was renamed or deleted.
func (f *File) Write(line []byte) (int, error) {
	info, err := os.Stat(f.logger.Filename)
	if err != nil || !os.SameFile(info, f.opened) {
		if err := f.reopen(); err != nil {
			return 0, err
		}
	}
	n, err := f.logger.Write(line)
	if err != nil {
		f.opened = nil
	} else if f.echo != nil {
		_, _ = f.echo.Write(line) // only a failure to write the file matters
	}
	return n, err
}

// reopen makes sure that the file exists, is private and ends with a whole
// line; a full disk leaves half of one. Lumberjack then opens it for append,
// which it does not do for a file that it creates.
func (f *File) reopen() (err error) {
	_ = f.logger.Close() // it drops the handle either way
	if err := f.reclaim(); err != nil {
		return err
	}
	file, err := os.OpenFile(f.logger.Filename, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	if err := file.Chmod(0o600); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if info.Size() > 0 {
		_, err = file.ReadAt(last, info.Size()-1)
	}
	if last[0] != '\n' {
		_, err = file.WriteString("\n")
	}
	if err == nil {
		f.opened = info
	}
	return err
}

// reclaim makes the folder and the lock file again if someone has removed them.
func (f *File) reclaim() error {
	if _, err := os.Stat(f.lock.Path()); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	path, lock, err := claim(f.logger.Filename)
	if err != nil {
		return err
	}
	_ = f.lock.Unlock() // it locks a file that is gone
	f.logger = &lumberjack.Logger{Filename: path, MaxSize: f.logger.MaxSize, MaxBackups: f.logger.MaxBackups}
	f.lock = lock
	return nil
}

func (f *File) sync() error { return disk.Sync(f.logger.Filename) }

// Close closes the file and lets another process have it.
func (f *File) Close() error { return errors.Join(f.logger.Close(), f.lock.Unlock()) }
