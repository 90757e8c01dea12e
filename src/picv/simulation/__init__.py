"""Simulated cohorts with a known two-locus model."""
