# The benchmarks. docs/performance.md has their method.

bench: ## measure hutch against its baselines; also writes build/bench.json and .svg (T=GROUP picks some)
	@scripts/install-packages build bench
	@$(MAKE) -j$(JOBS) all
	@python3 -m bench.suite --json $(BUILD)/bench.json --chart $(BUILD)/bench.svg $(T)

.PHONY: bench
