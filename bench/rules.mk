# The benchmarks. docs/performance.md has their method.

bench: ## measure hutch against its baselines; also writes build/bench.json (T=GROUP picks some)
	@scripts/install-packages build bench make-lab
	@$(MAKE) -j$(JOBS) all
	@python3 -m bench.suite --json $(BUILD)/bench.json $(T)

.PHONY: bench
