// Package disk keeps the server's files private and makes them survive a power cut.
package disk

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Sync waits until the file at path, and its name, are on disk.
func Sync(path string) error {
	return errors.Join(flush(path, os.O_WRONLY), syncDir(filepath.Dir(path)))
}

// Replace writes a private file, and its folder if that is missing, so that a
// crash leaves the old content or the new, never a part.
func Replace(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A name of its own, since another process may be replacing the same file.
	temporary, err := os.CreateTemp(dir, filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	_, err = temporary.Write(data)
	err = errors.Join(err, temporary.Sync(), temporary.Close())
	if err == nil {
		err = os.Rename(temporary.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temporary.Name()))
	}
	return syncDir(dir)
}

// Append adds data to a private file, which it creates with its folder if they are missing,
// and waits until that is on disk.
func Append(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Clean(path), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Sync(), file.Close(), syncDir(filepath.Dir(path)))
}

// MakePrivate sets the files in dir whose names match to mode 0600.
func MakePrivate(dir string, matches func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && matches(entry.Name()) {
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
