"""The comparison that `benches/compare` runs, a module for each group of rows."""
