package cmd

import (
	"fmt"
	"testing"

	"envoy/pkg/store/ledger"
	"envoy/pkg/test/testbed/world"
)

func TestStatusTellsReservedMoneyFromSpent(t *testing.T) {
	c := newCLI(t)
	c.begin("Peru", world.Say("Lima."))
	c.Lacks(c.ok("status"), "Reserved is")
	spent := decode[status](c, c.ok("status", "--json")).Spend[0].Cost

	killed := ledger.Call{Task: c.newest().ID, At: c.Now().UTC(), Tier: "mini", Cost: 0.75}
	c.Must(reading(c.Config(), func(l *ledger.Ledger) error { return l.Budget(10).Reserve(&killed) }))
	c.Contains(c.ok("status"), fmt.Sprintf("$%.4f  $0.7500", spent), "Reserved is")
}
