"""The graph class and its calculus."""
