package mailbox

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/emersion/go-imap/v2"
	"golang.org/x/text/unicode/norm"

	"envoy/pkg/fault"
	"envoy/pkg/mail/account"
)

const inbox = "INBOX"

// Folder is named with "/" and without the server's namespace prefix.
type Folder struct {
	Name string
	Role string // "", "Archive", "Trash", "Sent", "Drafts" or "Junk"
}

type folder struct {
	Folder
	wire   string // the server's name for it
	attrs  []imap.MailboxAttr
	exists bool
}

// roles holds, best first, the names used where no attribute (RFC 6154) tells.
var roles = [...]struct{ role, names string }{
	{"Sent", "Sent Items,Sent Messages,Sent Mail,Gesendet,Gesendete Elemente,Gesendete Objekte,Envoyés," +
		"Éléments envoyés,Enviados,Elementos enviados,Itens Enviados,Posta inviata,Verzonden items," +
		"Отправленные,已发送,送信済み"},
	{"Drafts", "Draft,Entwürfe,Brouillons,Borradores,Rascunhos,Bozze,Concepten,Черновики,草稿箱,下書き"},
	{"Trash", "Deleted Items,Deleted Messages,Deleted,Bin,Papierkorb,Gelöschte Elemente,Gelöscht,Corbeille," +
		"Éléments supprimés,Papelera,Elementos eliminados,Lixeira,Cestino,Prullenbak,Verwijderde items," +
		"Корзина,已删除,ゴミ箱"},
	{"Junk", "Spam,Junk Email,Junk E-mail,Junk-E-Mail,Bulk,Bulk Mail,Courrier indésirable," +
		"Correo no deseado,Posta indesiderata,Ongewenste e-mail,Спам,垃圾邮件,迷惑メール"},
	{"Archive", "Archives,Archiv,Archivo,Arquivo,Archivio,Archief,Архив,归档,アーカイブ,[Gmail]/All Mail"},
}

// tree is the server's folders, listed once per connection.
type tree struct {
	sync.Mutex
	quirks            account.Quirks
	prefix, separator string
	folders           []folder
}

// Folders lists the folders that can hold mail.
func (m *Mailbox) Folders(ctx context.Context) (all []Folder, err error) {
	err = m.do(ctx, "list folders", func(c call) error {
		return c.withTree(func(t *tree) error {
			for _, f := range t.folders {
				all = append(all, f.Folder)
			}
			return nil
		})
	})
	return all, err
}

// Resolve finds a folder by role, or else by name in any letter case. A folder
// that does not exist resolves to its own name, and "" to INBOX.
func (m *Mailbox) Resolve(ctx context.Context, name string) (Folder, error) {
	var f folder
	err := m.do(ctx, fmt.Sprintf("look up folder %q", name), func(c call) (err error) {
		f, err = c.resolve(name)
		return err
	})
	return f.Folder, err
}

func (s *session) resolve(name string) (f folder, err error) {
	if name == "" || strings.EqualFold(name, inbox) {
		return new(tree).find(inbox), nil
	}
	err = s.withTree(func(t *tree) error { f = t.find(name); return nil })
	return f, err
}

// create makes f unless it exists, and subscribes so that mail programs show it.
func (s *session) create(f folder) error {
	if f.exists {
		return nil
	}
	return s.withTree(func(t *tree) error {
		if t.find(f.Name).exists {
			return nil
		}
		if err := s.client.Create(f.wire, nil).Wait(); err != nil && code(err) != imap.ResponseCodeAlreadyExists {
			return fmt.Errorf("make the folder: %w", err)
		}
		s.client.Subscribe(f.wire)
		f.exists = true
		t.folders = append(t.folders, f)
		return nil
	})
}

func (s *session) withTree(use func(*tree) error) error {
	s.tree.Lock()
	defer s.tree.Unlock()
	if s.tree.folders == nil {
		listed, err := s.client.List("", "*", &imap.ListOptions{
			ReturnSpecialUse: s.caps.Has(imap.CapSpecialUse) && s.caps.Has(imap.CapListExtended)}).Collect()
		spaces := &imap.NamespaceData{}
		if err == nil && s.caps.Has(imap.CapNamespace) {
			spaces, err = s.client.Namespace().Wait()
		}
		if transient(err) {
			return err
		} else if err != nil {
			return fault.Temporary(err)
		}
		s.tree.fill(listed, spaces.Personal)
	}
	return use(&s.tree)
}

func (t *tree) fill(listed []*imap.ListData, personal []imap.NamespaceDescriptor) {
	t.separator = "/"
	if len(listed) > 0 && listed[0].Delim != 0 {
		t.separator = string(listed[0].Delim)
	}
	outside := func(l *imap.ListData) bool { return !strings.HasPrefix(l.Mailbox+t.separator, inbox+t.separator) }
	if root := t.quirks.FolderRoot; root != "" {
		t.prefix = root + t.separator
	} else if len(personal) > 0 {
		t.prefix = personal[0].Prefix
	} else if len(listed) > 1 && !slices.ContainsFunc(listed, outside) {
		t.prefix = inbox + t.separator
	}
	anyUnder := func(parent string) bool {
		under := t.prefix + parent + t.separator
		return slices.ContainsFunc(listed, func(l *imap.ListData) bool { return strings.HasPrefix(l.Mailbox, under) })
	}
	if anyUnder(t.quirks.Parent) && !anyUnder(t.quirks.ParentAs) {
		t.quirks.Parent, t.quirks.ParentAs = "", "" // folders that were made under the usual name stay in use
	}
	for _, l := range listed {
		f := folder{Folder{Name: t.clean(l.Mailbox)}, l.Mailbox, l.Attrs, true}
		if !f.has(`\Noselect`) && !f.has(`\NonExistent`) {
			t.folders = append(t.folders, f)
		}
	}
	for _, r := range roles {
		t.assign(r.role, func(f folder) bool { return f.has(`\` + r.role) })
	}
	for _, r := range roles {
		for name := range strings.SplitSeq(r.role+","+r.names, ",") {
			t.assign(r.role, func(f folder) bool { return strings.EqualFold(f.Name, name) })
		}
	}
	t.assign("Archive", func(f folder) bool { return f.has(`\All`) })
}

func (f folder) has(attr string) bool {
	return slices.ContainsFunc(f.attrs, func(a imap.MailboxAttr) bool { return strings.EqualFold(string(a), attr) })
}

// assign gives a role that no folder has yet to the first free one that fits.
func (t *tree) assign(role string, fits func(folder) bool) {
	i := slices.IndexFunc(t.folders, func(f folder) bool { return f.Role == "" && fits(f) })
	if i >= 0 && !slices.ContainsFunc(t.folders, func(f folder) bool { return f.Role == role }) {
		t.folders[i].Role = role
	}
}

// clean gives every spelling of a name, the server's included, the same form.
func (t *tree) clean(name string) string {
	split := func(s string) (parts []string) {
		s = strings.ReplaceAll(norm.NFC.String(s), cmp.Or(t.separator, "/"), "/")
		for part := range strings.SplitSeq(s, "/") {
			part = strings.TrimSpace(part)
			if part != "" {
				parts = append(parts, part)
			}
		}
		return parts
	}
	parts, prefix := split(name), split(t.prefix)
	for len(prefix) > 0 && len(parts) > len(prefix) &&
		slices.EqualFunc(parts[:len(prefix)], prefix, strings.EqualFold) {
		parts = parts[len(prefix):]
	}
	if len(parts) > 1 && strings.EqualFold(parts[0], t.quirks.ParentAs) {
		parts[0] = t.quirks.Parent
	}
	return cmp.Or(strings.Join(parts, "/"), inbox)
}

func (t *tree) find(name string) folder {
	name = t.clean(name)
	if strings.EqualFold(name, inbox) {
		return folder{Folder: Folder{Name: inbox}, wire: inbox, exists: true}
	}
	for _, matches := range []func(folder) bool{
		func(f folder) bool { return strings.EqualFold(f.Role, name) },
		func(f folder) bool { return f.Name == name },
		func(f folder) bool { return strings.EqualFold(f.Name, name) },
	} {
		if i := slices.IndexFunc(t.folders, matches); i >= 0 {
			return t.folders[i]
		}
	}
	absent := Folder{Name: name}
	for _, r := range roles {
		if strings.EqualFold(name, r.role) {
			absent = Folder{r.role, r.role}
		}
	}
	parts := strings.Split(absent.Name, "/")
	if len(parts) > 1 && strings.EqualFold(parts[0], t.quirks.Parent) {
		parts[0] = t.quirks.ParentAs
	}
	return folder{Folder: absent, wire: t.prefix + strings.Join(parts, t.separator)}
}
