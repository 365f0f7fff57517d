package perform

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"
)

// roomSize is how many bytes a room holds at once. Anything larger is held alone.
const roomSize = 32 << 20

// room bounds the memory that mail and files take.
type room struct{ free *semaphore.Weighted }

func newRoom() room { return room{semaphore.NewWeighted(roomSize)} }

// hold runs use once there is room for size bytes. use must not wait for the same room.
func (r room) hold(ctx context.Context, size int64, use func() error) error {
	size = min(size, roomSize)
	if err := r.free.Acquire(ctx, size); err != nil {
		return err
	}
	defer r.free.Release(size)
	if size > roomSize/4 {
		defer runtime.GC() // or the next large thing would be allocated beside this one
	}
	return use()
}
