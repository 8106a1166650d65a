"""hutch against its baselines. docs/performance.md has the method."""
