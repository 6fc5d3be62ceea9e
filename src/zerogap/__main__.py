from zerogap.cli import start

raise SystemExit(start())
