// Package scenario holds the tests that judge the prompts: realistic requests,
// each with a check on the outcome and none on the way there. They replay
// model-written responses, or with ENVOY_SCENARIO_URL ask a live endpoint.
package scenario
