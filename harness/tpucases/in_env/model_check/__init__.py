"""What `check` needs of a user's file and data, under any framework."""
