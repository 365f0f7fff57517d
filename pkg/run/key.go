package run

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"envoy/pkg/app/config"
	"envoy/pkg/core/task"
	"envoy/pkg/fault"
	"envoy/pkg/store/atomicfile"
)

const keySize = 32

// LoadKey reads signing.key: 32 bytes in hexadecimal.
func LoadKey(cfg *config.Config) (task.Key, error) {
	path := cfg.StatePath(config.KeyFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Config(fmt.Errorf("read the signing key: %w", err),
			"restore it from a backup, readable by the user who runs Envoy")
	}
	key, err := hex.DecodeString(string(bytes.TrimSpace(text)))
	if err != nil || len(key) != keySize {
		return nil, fault.Config(fmt.Errorf("the signing key %s is damaged", path),
			"restore it from a backup, or delete it: tasks in the ledger go on, "+
				"but open questions must be answered with `envoy tasks approve`")
	}
	return key, nil
}

// loadOrMakeKey makes a key if there is none, and with keep stores it.
func loadOrMakeKey(cfg *config.Config, keep bool) (task.Key, error) {
	key, err := LoadKey(cfg)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	key = make(task.Key, keySize)
	rand.Read(key)
	if !keep {
		return key, nil
	}
	path, text := cfg.StatePath(config.KeyFile), fmt.Appendf(nil, "%x\n", []byte(key))
	if err := atomicfile.Write(path, text); err != nil {
		return nil, fault.Temporary(fmt.Errorf("write the signing key: %w", err))
	}
	return key, nil
}
