"""What `sokudiss stats` works out: counts and rates, and what unknown bytes look like."""
