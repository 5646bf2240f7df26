"""What need not be dynamic: static regions with their schedules, and the units that are shared."""
