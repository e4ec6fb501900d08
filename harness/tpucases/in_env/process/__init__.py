"""What each child process needs: its start and end, its messages, and the Linux calls that confine it."""
