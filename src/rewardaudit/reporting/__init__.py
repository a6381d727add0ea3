"""Views of a record. Import the one you need: only `html` loads the charting libraries."""
