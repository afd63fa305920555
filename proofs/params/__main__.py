from laneproof.extend import main

main("params")
