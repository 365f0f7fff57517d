package cmd

import (
	"testing"

	"envoy/pkg/service/tools"
	"envoy/pkg/test/testbed/world"
)

func TestToolsAreListedAndTheLintChecksTheirNames(t *testing.T) {
	c := newCLI(t)
	shop := c.StartTools("shop")
	shop.Add("read_stock", "Counts \x1b[31man item.")
	shop.Add("order", "Orders an item.")
	c.Settings["tools.shop.allow"] = `["read_*"]`
	rows := decode[[]tools.Tool](c, c.ok("tools", "list", "--json"))
	if len(rows) != 2 || rows[0].Name != "shop.order" || rows[0].Allowed || !rows[1].Allowed {
		t.Errorf("the tools are %+v", rows)
	}
	c.Contains(c.ok("tools", "list"), "shop.read_stock", "an item.")

	c.Phase("working", `"writes": {"actions": ["shop.read_*", "calendar"]}`)
	c.ok("phases", "lint")
	c.Phase("working", `"writes": {"actions": ["shop.ordre", "calender"]}`)
	c.Model.Handle(func(world.Call) world.Answer { return world.Answer{Content: world.Say("For doctor.")} })
	for _, command := range [][]string{{"phases", "lint"}, {"doctor"}} {
		out, errs := c.exits(1, command...)
		c.Contains(out+errs, `did you mean "shop.order"?`, `did you mean "calendar"?`)
	}

	shop.Close()
	_, errs := c.exits(1, "tools", "list")
	c.Contains(errs, "the tool server shop is not available")
}
