"""The build's flags, for every command. `configurations` is the way in."""
