"""Plain records as terminal text, LaTeX, plots and HTML."""
