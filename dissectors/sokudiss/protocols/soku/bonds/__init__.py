"""What passes between a node and its child once that has joined."""
