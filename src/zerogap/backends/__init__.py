"""The heavy arithmetic on kernel matrices, behind one interface."""
