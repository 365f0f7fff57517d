package uses

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	"envoy/pkg/test/testbed/world"
)

func unsubscribing() Use {
	const leave = "leave@lists.example.net"
	return Use{
		Action: "unsubscribe", Args: `{"ref": "s1"}`, NeedsYes: true,
		Before: []string{`{"search_emails": [{"folder": "Archive", "subject": "Sofas"}], "status": "working"}`},
		Arrange: func(w *world.World) func() bool {
			header := map[string]string{"List-Unsubscribe": "<mailto:" + leave + ">"}
			w.Deliver(world.Mail{From: world.Stranger, Subject: "Sofas", Folder: "Archive", Header: header})
			return func() bool { return w.SentTo(leave) != nil }
		},
	}
}

func searchingTheWeb() Use {
	return Use{
		Action: "search_web", Args: `{"query": "hotels in Bonn"}`,
		Arrange: func(w *world.World) func() bool {
			searxng := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(answer, `{"results": [{"url": "https://hotel.example/", "content": "89 euros"}]}`)
			}))
			w.T.Cleanup(searxng.Close)
			w.Set("web.search", searxng.URL)
			return shown(w, "https://hotel.example/\n89 euros")
		},
	}
}

func findingTools() Use {
	return Use{
		Action: "find_tools", Args: `{"words": "order"}`,
		Arrange: func(w *world.World) func() bool {
			w.StartTools("shop").Add("order", "Orders an item.")
			return shown(w, `"required":["item"]`)
		},
	}
}

func callingATool() Use {
	return Use{
		Action: "shop.order", Args: `{"item": "toner"}`, NeedsYes: true, Once: true,
		Arrange: func(w *world.World) func() bool {
			shop := w.StartTools("shop")
			shop.Add("order", "Orders an item.")
			return func() bool { return len(shop.Calls()) == 1 }
		},
	}
}
