"""Standoff formats: brat, PubTator and BioC."""
