package fetch

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

const bytesAtOnce = 32 << 20

// MemoryLimit bounds the bytes of mail and files that are in hand at once.
// Anything larger than the limit is held alone.
type MemoryLimit struct{ free *semaphore.Weighted }

// NewMemoryLimit returns a limit of 32 MB.
func NewMemoryLimit() MemoryLimit { return MemoryLimit{semaphore.NewWeighted(bytesAtOnce)} }

// Hold runs use once size bytes are free. use must not wait for the same limit.
func (m MemoryLimit) Hold(ctx context.Context, size int64, use func() error) error {
	size = min(size, bytesAtOnce)
	if err := m.free.Acquire(ctx, size); err != nil {
		return err
	}
	defer m.free.Release(size)
	if size > bytesAtOnce/4 {
		defer runtime.GC() // or the next large thing would be allocated beside this one
	}
	return use()
}
