package index

import "time"

const (
	smallestBatch, largestBatch = 256 << 10, 4 << 20 // bytes
	batchTime                   = time.Second
)

// pace chooses how many bytes to download at once.
type pace struct {
	size int64
	took time.Duration // by the last batch
}

// record aims at batches that take batchTime. Some servers take longer than that just to open a
// large folder, and small batches would repeat that cost, so a batch also grows while it is little slower for it.
func (p *pace) record(took time.Duration) {
	if took < max(batchTime, p.took*3/2) {
		p.size = min(2*p.size, largestBatch)
	} else {
		p.size = max(p.size/2, smallestBatch)
	}
	p.took = took
}

// fitsBefore reports whether there is time for another batch like the last.
func (p *pace) fitsBefore(deadline time.Time) bool { return time.Until(deadline) > p.took }
