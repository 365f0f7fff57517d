package index

import (
	"context"
	"encoding/json"
	"time"

	"envoy/pkg/mail/mailbox"
)

// catchUp brings the folders, their UIDs and their flags up to date as of the
// time asked, in two round trips. A server without CONDSTORE does not say whose
// flags have changed, so with allFlags it is asked about every folder.
func (x *Index) catchUp(ctx context.Context, asked time.Time, allFlags bool) error {
	if x.readFlags.After(asked) || !allFlags && x.caughtUp.After(asked) {
		return nil // another search did it while this one waited for its turn
	}
	began := time.Now()
	folders, err := x.opts.Mailbox.Statuses(ctx)
	if err != nil {
		return err
	}
	stamps, present := map[string]string{}, []string{}
	var name, stamp string
	x.db.query(`SELECT name, stamp FROM folders`).each(func() { stamps[name] = stamp }, &name, &stamp)
	var changed []mailbox.Status
	var names []string
	for _, f := range folders {
		if x.opts.HiddenFolder(f.Name) {
			continue
		}
		present = append(present, f.Name)
		if f.Stamp == "" || f.Stamp != stamps[f.Name] || allFlags && !f.StampsFlags {
			changed, names = append(changed, f), append(names, f.Name)
		}
	}
	listings, err := x.opts.Mailbox.List(ctx, names)
	if err != nil {
		return err
	}
	x.db.transact(func() {
		x.db.exec(`DELETE FROM places WHERE folder IN (SELECT id FROM folders WHERE name NOT IN `+listIn("?1")+`);
			DELETE FROM folders WHERE name NOT IN `+listIn("?1"), asJSON(present))
		for i, listing := range listings {
			x.storeListing(changed[i], listing)
		}
	})
	x.caughtUp = began
	if allFlags {
		x.readFlags = began
	}
	return nil
}

// listIn is the SQL for a list that is passed in a parameter by asJSON.
func listIn(parameter string) string { return `(SELECT value FROM json_each(` + parameter + `))` }

func asJSON[T any](list []T) string {
	data, _ := json.Marshal(append([]T{}, list...)) // numbers and strings always encode
	return string(data)
}

func (x *Index) storeListing(f mailbox.Status, now mailbox.Listing) {
	if now.Validity == 0 {
		f.Stamp = "" // it would not open, so the next search tries again
	}
	var id int64
	var validity uint32
	x.db.query(`INSERT INTO folders (name, role, rank, stamp) VALUES (?1, ?2, ?3, ?4)
		ON CONFLICT (name) DO UPDATE SET role = ?2, rank = ?3, stamp = ?4 RETURNING id, validity`,
		f.Name, f.Role, rank(f), f.Stamp).into(&id, &validity)
	if validity != now.Validity {
		x.db.exec(`DELETE FROM places WHERE folder = ?1; UPDATE folders SET validity = ?2 WHERE id = ?1`,
			id, now.Validity)
	}
	known := x.uids(id, "true")
	x.db.exec(`DELETE FROM places WHERE folder = ? AND uid IN `+listIn("?"), id, asJSON(known.Minus(now.UIDs).Slice()))
	x.db.exec(`INSERT INTO places (folder, uid) SELECT ?, value FROM json_each(?)`,
		id, asJSON(now.UIDs.Minus(known).Slice()))
	flags := map[string]mailbox.UIDs{"unread": now.Unread, "flagged": now.Flagged, "answered": now.Answered}
	for flag, is := range flags {
		was := x.uids(id, flag)
		x.db.exec(`UPDATE places SET `+flag+` = NOT `+flag+` WHERE folder = ? AND uid IN `+listIn("?"),
			id, asJSON(was.Minus(is).Union(is.Minus(was)).Slice()))
	}
}

func (x *Index) uids(folder int64, condition string) mailbox.UIDs {
	var uid uint32
	var all []uint32
	x.db.query(`SELECT uid FROM places WHERE folder = ? AND `+condition, folder).
		each(func() { all = append(all, uid) }, &uid)
	return mailbox.UIDsOf(all...)
}

// rank orders the folders that show one mail. The lowest is where it counts as being.
func rank(f mailbox.Status) int {
	switch {
	case f.Name == "INBOX":
		return 0
	case f.Role == "Sent" || f.Role == "Drafts":
		return 1
	case f.Starred:
		return 6
	case f.All:
		return 5
	case f.Role == "Trash" || f.Role == "Junk":
		return 4
	case f.Role == "Archive":
		return 3
	}
	return 2
}
