package doctor

import "context"

// index says how much of the mailbox is indexed. Runs index the rest by themselves.
func (e *exam) index(context.Context) []Check {
	if !e.cfg.Index.Enabled {
		return nil
	}
	progress, err := e.cfg.IndexProgress()
	return []Check{outcome("index", progress.String(), err, "delete mail-index in the state folder; runs make it anew")}
}
