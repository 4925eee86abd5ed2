"""A folder of lessons: making it, keeping it up to date, and opening it."""
