// Package disk keeps the server's files private and makes them survive a power cut.
package disk

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
)

// Sync waits until the file at path, and its name, are on disk.
func Sync(path string) error {
	return errors.Join(flush(path, os.O_WRONLY), syncDir(filepath.Dir(path)))
}

// Replace writes a private file so that a crash leaves the old content or the
// new, never a part.
func Replace(path string, data []byte) error {
	draft := path + ".tmp"
	if err := errors.Join(os.WriteFile(draft, data, 0o600), flush(draft, os.O_WRONLY)); err != nil {
		return errors.Join(err, os.Remove(draft))
	}
	return errors.Join(os.Rename(draft, path), syncDir(filepath.Dir(path)))
}

// MakePrivate sets the files in dir whose names match to mode 0600.
func MakePrivate(dir string, names *regexp.Regexp) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && names.MatchString(entry.Name()) {
			err = errors.Join(err, os.Chmod(filepath.Join(dir, entry.Name()), 0o600))
		}
	}
	return err
}

func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot flush a directory
	}
	return flush(dir, os.O_RDONLY)
}

func flush(path string, flag int) error {
	file, err := os.OpenFile(filepath.Clean(path), flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
