"""Integer lane movement: random functions that audit a real compiler."""
