"""From a query string to ranked, explained results."""
