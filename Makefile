# "work" is Go's pattern for the packages of all the modules in go.work.
MODULES := . examples integration

.PHONY: test test-servers engines lint generate tidy api floors bench ci

test: ## the tests that need only Go
	go test work

test-servers: ## all tests, on throwaway servers, with the race detector
	export IDGEN_SERVERS_DIR=$$(integration/servers.sh dir) && trap 'integration/servers.sh stop' EXIT && \
	servers=$$(integration/servers.sh start) && eval "$$servers" && go test -race -timeout 40m work

engines: ## the suites that touch SQL, on the oldest and the newest servers
	.ci/engines mysql-5.7 postgres-13
	.ci/engines mysql-9.6 postgres-18 mariadb-snapshot

lint: ## vet, formatting and the import rules
	go vet work
	"$$(.ci/tool golangci-lint)" run $(MODULES:%=./%/...)

# ent formats its files in parallel. One that is read while it is written can make another import the wrong package ent.
generate: ## ent's code
	GOMAXPROCS=1 go generate work

tidy: ## every go.mod
	for module in $(MODULES); do GOWORK=off go -C $$module mod tidy || exit; done

api: ## compare the exported API with the release's
	.ci/api

floors: ## test at the oldest versions of the dependencies
	.ci/floors

bench: ## the benchmarks of the hot paths
	go test -run '^$$' -bench . -benchmem work

ci: ## every check; installs database servers
	.ci/run
