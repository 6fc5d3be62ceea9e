"""Every feature on synthetic inputs that nothing was tuned on, changing one thing at a time."""
