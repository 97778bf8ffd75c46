"""From files, tools' exports, caches and public benchmarks to a Table."""
