"""Support vector machines: estimators, formulations and their check."""
