"""The system tests' network: a router, its links, and what is plugged into them. See lab.py."""
