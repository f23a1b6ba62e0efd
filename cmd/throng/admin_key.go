package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	adminKeyVariable  = "THRONG_ADMIN_KEY"
	minAdminKeyLength = 16
)

func getAdminKeyPath(dataDir string) string { return filepath.Join(dataDir, "admin.key") }

// loadAdminKeys returns the keys in THRONG_ADMIN_KEY, or else those in dataDir. It returns nil if neither has any.
func loadAdminKeys(dataDir string) ([]string, error) {
	source, text := adminKeyVariable, os.Getenv(adminKeyVariable)
	if text == "" && dataDir != "" {
		source = getAdminKeyPath(dataDir)
		content, err := os.ReadFile(source)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		text = string(content)
	}
	if text == "" {
		return nil, nil
	}
	keys := strings.Split(text, ",")
	for i, key := range keys {
		keys[i] = strings.TrimSpace(key)
		if len(keys[i]) < minAdminKeyLength {
			return nil, fmt.Errorf("%s has a key of %d characters; use %d or more", source, len(keys[i]), minAdminKeyLength)
		}
	}
	return keys, nil
}

// loadOrCreateAdminKeys generates a key and saves it in dataDir if loadAdminKeys finds none.
func loadOrCreateAdminKeys(dataDir string) ([]string, error) {
	keys, err := loadAdminKeys(dataDir)
	if err != nil || keys != nil {
		return keys, err
	}
	if dataDir == "" {
		return nil, fmt.Errorf("set %s to a secret of %d characters or more, the same on every node",
			adminKeyVariable, minAdminKeyLength)
	}
	if err := os.MkdirAll(dataDir, 0o700); err != nil {
		return nil, err
	}
	key := rand.Text()
	return []string{key}, os.WriteFile(getAdminKeyPath(dataDir), []byte(key+"\n"), 0o600)
}
